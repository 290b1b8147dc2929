// Which runs may be compared, and how to name what sets them apart.
#pragma once

#include <span>

#include "core/runs/paired_difference.hpp"
#include "core/runs/spread.hpp"

namespace mantissa {

/// How one run stands among others.
struct RunComparison {
  std::string label;        ///< Its recipe and its differences; no two runs have the same.
  std::string differences;  ///< Those of its settings that are not the same in all runs.
  /// The FP32 run that matches it in all but recipe and length, or null. It may be the run itself.
  const RunRecord* baseline = nullptr;
  /// NaN where there is no fair metric: without a baseline, or for emulated speed.
  double memory_ratio = not_a_number;
  double speed_ratio = not_a_number;
  double accuracy_gap = not_a_number;

  /// Itself and its repeats on other seeds. Tables and charts show them as one, under the first.
  Seeds seeds;
  Seeds baseline_seeds;
  std::string seeds_label;  ///< The label, without the seed if there are several.
  /// Of `quality_of` from FP32's, over the seeds on which both finished, if there are two or more.
  std::optional<PairedDifference> difference;

  bool is_first(const RunRecord& run) const { return seeds.front() == &run; }
  /// `speed_ratio`, of the means over the seeds.
  double mean_speed_ratio() const;
};

std::vector<RunComparison> compare_runs(std::span<const RunRecord> runs);

/// More seeds for the latest setting whose difference from FP32 cannot be told yet, and for the
/// others of its comparison. Empty if there is none, or if no number of seeds is likely to tell.
std::optional<Experiment> more_seeds(std::span<const RunRecord> runs,
                                     std::span<const RunComparison> comparisons);

/// The settings that all the runs share, their hardware and the data's credit, in sentences.
std::string caption_for(std::span<const RunRecord* const> runs);

/// `lr 0.01`
std::string to_text(const Change& change);

/// What was really allocated, or the plan for a run that has not begun.
Index memory_of(const RunRecord& run);

/// `images`, `rows`, `sequences` or `examples`, for resolved settings.
std::string_view examples_noun(const Settings& settings);

/// Examples per second; NaN for a run that diverged before it had warmed up.
double speed_of(const RunRecord& run);

/// Whether its speed shows what a format narrower than FP32 gains.
bool is_native_and_narrow(const RunRecord& run);

/// Whether only an estimate for a GPU can show that for these runs.
bool needs_gpu_speeds(std::span<const RunRecord> runs);

/// "measured" or "measured, emulated".
std::string_view speed_kind(const RunRecord& run);

}  // namespace mantissa
