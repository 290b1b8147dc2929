// A diagnosis of a run.
#pragma once

#include <array>

#include "core/base/index.hpp"
#include "core/numeric/recipe.hpp"

namespace mantissa {

enum class FindingKind : std::uint8_t {
  ForwardOverflow,
  GradientOverflow,
  GradientUnderflow,
  LostUpdates,
  OptimizerUnderflow,
  ScaleCollapse,
  CorruptStatistics,
  RoundingError,
  TrainingUnstable,
  NotLearning,
  DiscriminatorWins,
  InputBound,
  OverheadBound
};

inline constexpr std::array<std::string_view, 13> finding_names{
    "forward_overflow",    "gradient_overflow", "gradient_underflow", "lost_updates",
    "optimizer_underflow", "scale_collapse",    "corrupt_statistics", "rounding_error",
    "training_unstable",   "not_learning",      "discriminator_wins", "input_bound",
    "overhead_bound"};

constexpr std::string_view to_text(FindingKind kind) {
  return finding_names.at(static_cast<std::size_t>(kind));
}

/// How to run it again. A zero leaves that setting as it was.
struct Fix {
  std::string title;
  Recipe recipe;
  double learning_rate = 0;  ///< It also replaces the rates that were set during the run.
  double adam_epsilon = 0;
  std::string pipeline;
  bool resets_loss_scale = false;  ///< It leaves out the scales that were set during the run.
  std::string outcome;             ///< What happened when it was tried.
};

struct Finding {
  FindingKind kind = FindingKind::ForwardOverflow;
  Index step = 0;      ///< The first at which it showed. Zero in runs of version 1.
  std::string text;    ///< With the evidence and the remedy.
  std::string tensor;  ///< The first at fault, and its op. Empty where none is.
  std::string op;
  std::vector<Fix> fixes;

  /// The others only explain a run's speed.
  bool is_warning() const { return kind < FindingKind::InputBound; }
};

/// What evidence a run's findings, or the lack of any, rest on.
struct Diagnosis {
  Index probes = 0;
  Index replayed_steps = 0;
  std::vector<std::string> replays;  ///< Each with its outcome, in a sentence.
  std::string note;                  ///< On a symptom that the replays cleared.
  bool was_stopped = false;          ///< The run can then be resumed, to finish its replays.
};

}  // namespace mantissa
