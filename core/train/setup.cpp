#include "core/train/setup.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/adapters.hpp"
#include "core/planner/largest_batch.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

/// One that is less than the plan's own. Zero if not even one example fits.
Index batch_within(const CompiledModel& compiled, Backend& backend, Index bytes) {
  const auto bytes_at = [&](Index batch) {
    StepOptions options = compiled.options;
    options.batch = batch;
    return compile_model(compiled.model, compiled.recipe, options, backend).planned_bytes();
  };
  // Memory now and then dips as the batch grows, so the planner's search comes first: they agree.
  const Index batch = largest_batch(bytes_at, bytes, Settings::max_batch);
  return batch < compiled.options.batch
             ? batch
             : largest_batch(bytes_at, bytes, compiled.options.batch - 1);
}

std::string batch_advice(const Model& model, Index batch) {
  if (model.fixed_batch) return "Export the model with a smaller batch, or with a dynamic one.";
  return batch > 0 ? fmt::format("A batch of {} fits; or lower the resolution.", batch)
                   : "Not even a batch of 1 fits: lower the resolution or the width.";
}

}  // namespace

Index Setup::total_bytes() const {
  Index bytes = 0;
  for (const CompiledModel& each : compiled) bytes += each.planned_bytes();
  return bytes;
}

const CompiledModel& Setup::largest() const {
  return *std::max_element(compiled.begin(), compiled.end(),
                           [](const CompiledModel& a, const CompiledModel& b) {
                             return a.planned_bytes() < b.planned_bytes();
                           });
}

Setup plan_experiment(const Experiment& experiment, Backend& backend, const Indexing& indexing) {
  std::vector<Cell> cells;
  for (const std::string_view pipeline : split(experiment.settings.pipeline, ',')) {
    for (const Recipe& recipe : recipes_in(experiment))
      cells.emplace_back(Cell{experiment.settings, recipe}).settings.pipeline = pipeline;
  }
  return plan_cells(cells, experiment.changes, backend, indexing);
}

Setup plan_cells(std::span<const Cell> cells, const std::vector<Change>& changes, Backend& backend,
                 const Indexing& indexing) {
  std::vector<std::string> pipelines;
  for (const Cell& cell : cells) pipelines.push_back(cell.settings.pipeline);
  Experiment shared{.settings = cells.front().settings, .changes = changes};
  shared.settings.pipeline = join(pipelines, ",");
  Resolved resolved = resolve_experiment(shared, indexing);
  const Model& model = resolved.model;
  Setup setup{std::move(resolved.settings), std::move(resolved.data), {}, changes};
  Settings& settings = setup.settings;
  if (!settings.gpu.empty()) settings.gpu = setup.gpu.emplace(find_gpu(settings.gpu)).name;
  for (const Cell& cell : cells)
    setup.compiled.push_back(
        compile_model(model, cell.recipe, step_options(settings, model.task), backend));
  for (const std::string_view pipeline : split(settings.pipeline, ','))
    setup.pipelines.emplace_back(pipeline);
  settings.pipeline = setup.pipelines.front();
  if (!settings.weights.empty()) {
    setup.weights_note = check_weights(model, settings.weights);
    settings.weights = std::filesystem::absolute(settings.weights).string();
  }
  check_memory(setup, backend);
  return setup;
}

std::unique_ptr<Dataset> open_examples(const Setup& setup) {
  std::unique_ptr<Dataset> data = open_data(setup.data, setup.settings.resolution);
  const Dims& input = setup.compiled.front().model.input();
  if (setup.data.has_pixels() && input[1] != setup.data.channels)
    data = repeated(std::move(data), input[1]);
  const Index held = setup.settings.validation;
  if (held > 0)
    data = held_out(std::move(data), setup.data.train_examples + held, held, setup.data.is_sorted);
  return data;
}

ExampleOrder example_order(const Setup& setup) {
  const Settings& settings = setup.settings;
  return {setup.data.train_examples, settings.step_examples(), settings.seed, settings.shuffle};
}

std::vector<Index> examples_used(const Setup& setup) {
  if (setup.settings.steps > setup.steps_per_epoch())
    return fixed_order(setup.data.train_examples, false);
  std::vector<Index> used;
  ExampleOrder order = example_order(setup);
  for (Index step = 0; step < setup.settings.steps; ++step) {
    const std::span<const Index> batch = order.batch(step);
    used.insert(used.end(), batch.begin(), batch.end());
  }
  return used;
}

void check_memory(const Setup& setup, Backend& backend) {
  const Index free = backend.free_bytes();
  const Index limit = setup.settings.memory_limit;
  const bool limited = limit > 0 && limit < free;
  const Index room = limited ? limit : free;
  const CompiledModel& largest = setup.largest();
  if (largest.planned_bytes() <= room) return;
  // Free memory moves, so advice that uses the last byte of it would fail a moment later.
  const Index batch = batch_within(largest, backend, limited ? room : room - room / 10);
  throw NoRoom(batch, fmt::format("{} would need {} of memory, but {}. {}", largest.recipe.title,
                                  bytes_text(largest.planned_bytes()),
                                  limited ? "the limit is " + bytes_text(room)
                                          : "only " + bytes_text(room) + " is free",
                                  batch_advice(largest.model, batch)));
}

std::string out_of_memory_advice(const Setup& setup, const Recipe& recipe, Backend& backend) {
  const std::string fact = "The memory ran out: other programs may have taken some.";
  try {
    const Index free = backend.free_bytes();
    const CompiledModel& like = setup.compiled.front();
    const CompiledModel compiled = compile_model(like.model, recipe, like.options, backend);
    // It failed with this much free, or with less than the plan needs.
    const Index room = std::min(free, compiled.planned_bytes());
    return fact + " " + batch_advice(like.model, batch_within(compiled, backend, room - room / 10));
  } catch (const std::exception&) {
    return fact + " Close them, or lower the batch.";
  }
}

}  // namespace mantissa
