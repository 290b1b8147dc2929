// Turns what a user chose into plans, or says what is wrong with it. Nothing is allocated here.
#pragma once

#include "core/data/dataset.hpp"
#include "core/run/record.hpp"

namespace mantissa {

struct Setup {
  Settings settings;  ///< With every default filled in.
  DataInfo data;
  std::vector<RunPlan> plans;  ///< One a precision.
  std::vector<Change> changes;

  Index total_bytes() const;
  const RunPlan& largest() const;
  /// Whether all the runs can be in memory together, with a tenth to spare.
  bool fits_at_once(Index free) const { return total_bytes() <= free - free / 10; }
};

/// What would repeat the last of `runs`, and the others that have its settings. Defaults that
/// depend on the model are left open again, so that they do not follow it to another model.
Experiment experiment_of(const std::vector<RunRecord>& runs);

/// With what the settings replace in it.
Recipe recipe_in(const Experiment& experiment, std::string_view name);

Settings with_optimizer_defaults(Settings settings);

/// The model that these settings would train. Throws `InputError`.
Model model_of(Settings settings);

/// Throws `InputError` for anything that would keep a run from training, lack of memory included.
Setup plan_experiment(const Experiment& experiment, Backend& backend);

/// Throws `InputError`, with a batch that would fit, if a run needs more than is allowed or free.
void check_memory(const Setup& setup, Backend& backend);

/// For a run that found less room than its plan had seen.
std::string out_of_memory_advice(const Setup& setup, const Recipe& recipe, Backend& backend);

}  // namespace mantissa
