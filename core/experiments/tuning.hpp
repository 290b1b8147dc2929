// What auto-tune was asked, and what it has found so far.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

enum class Goal : std::uint8_t { Memory, Speed };

inline Names names_of(Goal /*tag*/) {
  return {"memory", "speed"};
}

struct TuneOptions {
  Goal goal = Goal::Memory;
  /// How much worse than FP32 a recipe may be: points of accuracy, or percent of an error.
  double tolerance = 1;
  Index seeds = 2;

  static constexpr Index default_steps = 200;
  static constexpr Index max_seeds = 20;
};

enum class Outcome : std::uint8_t { Baseline, Rejected, Passed, Chosen };

inline constexpr std::array<std::string_view, 4> outcome_names{"baseline", "rejected", "passed",
                                                               "chosen"};

constexpr std::string_view to_text(Outcome outcome) {
  return outcome_names.at(static_cast<std::size_t>(outcome));
}

/// One recipe, trained on each of the shared seeds.
struct Trial {
  Recipe recipe;
  Outcome outcome = Outcome::Rejected;
  std::string reason;
  Index bytes = 0;
  double images_per_second = not_a_number;
  bool emulated = false;
  /// The mean accuracy in percent, squared error, or Fréchet score. NaN if a run diverged.
  double quality = not_a_number;
  double loss = not_a_number;  ///< Of quality against FP32, in the tolerance's unit.

  std::string outcome_text() const {
    return std::string(to_text(outcome)) + (reason.empty() ? "" : ", " + reason);
  }
};

struct Tuning {
  TuneOptions options;
  Settings settings;  ///< As they were given, but with full paths and the model's text.
  Task task = Task::Classification;
  std::string device;
  std::string estimated_on;   ///< The GPU that the trials' speeds are estimated for, if they are.
  double allowed_loss = 0;    ///< The tolerance, or FP32's spread between seeds where that counts.
  std::vector<Trial> trials;  ///< FP32's is the first.
  std::optional<Recipe> choice;
  std::string conclusion;      ///< Empty until it has ended or been stopped.
  std::vector<Recipe> offers;  ///< As they were given. Earlier releases did not save them.

  /// If not, it can be resumed. Where FP32 itself does not train, it ends without a choice.
  bool has_ended() const {
    return choice.has_value() || (!trials.empty() && std::isnan(trials.front().quality));
  }

  const Objective::Metric& metric() const { return traits_of(task).metric; }
};

}  // namespace mantissa
