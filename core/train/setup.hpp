// Turns what a user chose into plans, or says what is wrong with it. Nothing is allocated here.
#pragma once

#include "core/base/error.hpp"
#include "core/data/dataset.hpp"
#include "core/model/description.hpp"
#include "core/plan/cards.hpp"
#include "core/run/record.hpp"

namespace mantissa {

/// A run needs more memory than is allowed or free.
class NoRoom : public InputError {
 public:
  NoRoom(Index fitting, const std::string& message) : InputError(message), batch(fitting) {}

  Index batch;  ///< One that fits, or zero.
};

struct Setup {
  Settings settings;  ///< With every default filled in.
  DataInfo data;
  std::vector<RunPlan> plans;  ///< One a precision.
  std::vector<Change> changes;
  std::string weights_note;
  std::optional<CardSpec> card;  ///< The settings' `gpu`.

  Index total_bytes() const;
  const RunPlan& largest() const;
  /// Whether all the runs can be in memory together, with a tenth to spare.
  bool fits_at_once(Index free) const { return total_bytes() <= free - free / 10; }
};

/// Throws `InputError`.
ModelEntry model_in(const Settings& settings);

/// What would repeat the last of `runs`, and the others that have its settings. Defaults that
/// depend on the model are left open again, so that they do not follow it to another model.
Experiment experiment_of(const std::vector<RunRecord>& runs);

/// With what the settings replace in it.
Recipe recipe_in(const Experiment& experiment, std::string_view name);

Settings with_optimizer_defaults(Settings settings);

/// The model that these settings would train, with its and the optimizer's defaults filled in.
/// `channels` and `classes` replace the data's unless they are zero. Throws `InputError`.
Model resolved_model(Settings& settings, Index channels = 0, Index classes = 0);

inline Model model_of(Settings settings) {
  return resolved_model(settings);
}

/// The settings' defaults must be filled in.
StepOptions step_options(const Settings& settings, Task task);

/// Throws `InputError` for anything that would keep a run from training, lack of memory included.
Setup plan_experiment(const Experiment& experiment, Backend& backend);

/// As the model takes them. Throws `InputError`.
std::unique_ptr<Dataset> open_examples(const Setup& setup);

/// Throws `NoRoom`.
void check_memory(const Setup& setup, Backend& backend);

/// For a run that found less room than its plan had seen.
std::string out_of_memory_advice(const Setup& setup, const Recipe& recipe, Backend& backend);

}  // namespace mantissa
