// All that a folder of results holds.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/experiments/lesson.hpp"
#include "core/experiments/tuning.hpp"

namespace mantissa {

struct Results {
  std::filesystem::path folder;
  std::vector<RunRecord> runs;
  std::optional<Tuning> tuning;
  std::optional<Sweep> sweep;  ///< A lesson's too, if that is one.
  std::optional<Lesson> lesson;
  std::vector<std::string>
      left_out;                 ///< Why, for each run, sweep, lesson or tuning that did not open.
  bool is_in_training = false;  ///< By another process, when it was opened.

  /// Those, and each damaged file of the runs that did open.
  std::vector<std::string> faults() const;

  /// What the set-up panel should show for them.
  Experiment experiment() const;
};

/// Throws `InputError`.
Results open_results(const std::filesystem::path& folder);

}  // namespace mantissa
