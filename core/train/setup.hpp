// Turns what a user chose into plans, or says what is wrong with it. Nothing is allocated here.
#pragma once

#include "core/base/error.hpp"
#include "core/compile/compiled_model.hpp"
#include "core/data/example_order.hpp"
#include "core/planner/gpus.hpp"
#include "core/runs/cell.hpp"
#include "core/runs/resolve.hpp"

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
  std::vector<CompiledModel> compiled;  ///< One a run: each precision in each pipeline.
  std::vector<Change> changes;
  std::vector<std::string> pipelines;  ///< For each run, as the settings name it.
  std::string weights_note;
  std::optional<GpuSpec> gpu;  ///< The settings' `gpu`.

  Index steps_per_epoch() const { return data.train_examples / settings.step_examples(); }
  Index total_bytes() const;
  const CompiledModel& largest() const;
  /// Whether all the runs can be in memory together, with a tenth to spare.
  bool fits_at_once(Index free) const { return total_bytes() <= free - free / 10; }
};

/// Throws `InputError` for anything that would keep a run from training, lack of memory included.
Setup plan_experiment(const Experiment& experiment, Backend& backend,
                      const Indexing& indexing = {});

/// The same for runs whose settings differ in nothing but the pipeline.
Setup plan_cells(std::span<const Cell> cells, const std::vector<Change>& changes, Backend& backend,
                 const Indexing& indexing);

ExampleOrder example_order(const Setup& setup);
/// The training examples that the runs will come to.
std::vector<Index> examples_used(const Setup& setup);

/// As the model takes them. Throws `InputError`.
std::unique_ptr<Dataset> open_examples(const Setup& setup);

/// Throws `NoRoom`.
void check_memory(const Setup& setup, Backend& backend);

/// For a run that found less room than its plan had seen.
std::string out_of_memory_advice(const Setup& setup, const Recipe& recipe, Backend& backend);

}  // namespace mantissa
