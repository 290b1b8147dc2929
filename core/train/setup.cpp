#include "core/train/setup.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/model/catalogue.hpp"
#include "core/model/network_builder.hpp"
#include "core/plan/largest_batch.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

void require(bool holds, const std::string& message) {
  if (!holds) throw InputError(message);
}

void require_between(std::string_view name, Index value, Index least, Index most) {
  require(value >= least && value <= most,
          fmt::format("The {} cannot be {}. Use {} to {}.", name, value, least, most));
}

void resolve_model(Settings& settings, const ModelEntry& entry) {
  settings.model = entry.name;
  settings.model_text = is_built_in_model(entry.name) ? "" : entry.text;
  const auto resolve = [&](std::string_view name, Index& value, Index usual, Index most) {
    require(usual > 0 || value == 0,
            fmt::format("The {} of {} is fixed. Leave it out, or use mlp.", name, entry.name));
    if (value == 0) value = usual;
    if (usual > 0) require_between(name, value, 1, most);
  };
  resolve("width", settings.width, entry.default_width, Settings::most_width);
  resolve("depth", settings.depth, entry.default_depth, Settings::most_depth);
  if (entry.task == Task::Regression) {
    settings.resolution = 0;
  } else {
    require_between("resolution", settings.resolution, 1, Settings::most_resolution);
  }
}

DataInfo resolve_data(Settings& settings, const ModelEntry& entry) {
  const bool wants_table = entry.task == Task::Regression;
  if (settings.data.empty()) settings.data = wants_table ? table_name : default_images();
  DataInfo data = describe_data(settings.data);
  require(data.is_table == wants_table,
          fmt::format("{} trains on {}, which \"{}\" is not. Use the data {}, or another model.",
                      entry.name, wants_table ? "a table" : "a set of images", settings.data,
                      wants_table ? table_name : default_images()));
  settings.data = data.name;
  return data;
}

Shape input_of(const ModelEntry& entry, const Settings& settings, const DataInfo& data) {
  const Index side = data.is_table ? 1 : settings.resolution;
  const bool repeats = !data.is_table && data.channels == 1;
  require(
      entry.channels == 0 || entry.channels == data.channels || repeats,
      fmt::format("{} takes {} channels, but the data has {}. Use other data, or another model.",
                  entry.name, entry.channels, data.channels));
  return {1, side, side, std::max(entry.channels, data.channels)};
}

void resolve_examples(Settings& settings, const ModelEntry& entry, DataInfo& data) {
  require(data.train_examples > 0,
          fmt::format("{} holds no training examples. Use other data.", data.name));
  if (settings.validation != 0) {
    require_between("number of validation examples", settings.validation, 1,
                    data.train_examples - 1);
    data.train_examples -= data.test_examples = settings.validation;
  }
  require(settings.batch <= data.train_examples,
          fmt::format("A batch of {} is larger than the {} training examples of {}. Lower the "
                      "batch to {} or less.",
                      settings.batch, data.train_examples, data.name, data.train_examples));
  require_between("batch", settings.batch, 1, data.train_examples);
  if (entry.task == Task::Generation) {
    // Its scores are held against those of as many training images.
    const Index wanted =
        settings.eval_images < 0 ? Settings::default_gan_images : settings.eval_images;
    settings.eval_images = std::min(wanted, data.train_examples);
  }
  if (settings.eval_images < 0 || settings.eval_images > data.test_examples) {
    settings.eval_images = data.test_examples;
  }
}

void resolve_length(Settings& settings, const DataInfo& data) {
  if (settings.epochs != 0) {
    const Index per_epoch = data.train_examples / settings.batch;
    require_between("number of epochs", settings.epochs, 1, Settings::most_steps / per_epoch);
    settings.steps = settings.epochs * per_epoch;
  }
  if (settings.steps == 0) settings.steps = Settings::default_steps;
  require_between("number of steps", settings.steps, 1, Settings::most_steps);
}

double default_rate(OptimizerKind optimizer, Task task) {
  return optimizer == OptimizerKind::Adam && task == Task::Generation ? 2e-4 : 1e-3;
}

void resolve_optimizer(Settings& settings, Task task) {
  const bool adam = settings.optimizer == OptimizerKind::Adam;
  const auto require_size = [](std::string_view name, double value) {
    require(std::isfinite(value) && value >= 0,
            fmt::format("The {} cannot be {}. Use a positive number.", name, value));
  };
  require_size("learning rate", settings.learning_rate);
  require_size("epsilon of Adam", settings.adam_epsilon);
  require_size("weight decay", settings.weight_decay);
  require(
      settings.momentum >= 0 && settings.momentum < 1,
      fmt::format("The momentum cannot be {}. Use 0 or more, and less than 1.", settings.momentum));
  require(!adam || settings.momentum == 0,
          "Momentum is a setting of SGD, but the optimizer is Adam. Leave it out, or use sgd.");
  require(adam || settings.adam_epsilon == 0,
          "Epsilon is a setting of Adam, but the optimizer is SGD. Leave it out, or use adam.");
  if (settings.learning_rate == 0) settings.learning_rate = default_rate(settings.optimizer, task);
  if (adam && settings.adam_epsilon == 0) settings.adam_epsilon = OptimizerRule{}.epsilon;
}

Model model_for(const ModelEntry& entry, const Settings& settings, const DataInfo& data) {
  return build_model(
      entry, {input_of(entry, settings, data), data.classes, settings.width, settings.depth});
}

void check_batch_statistics(const Model& model, Index batch) {
  for (const Layer* layer : model.trained_layers()) {
    require(layer->kind != LayerKind::BatchNorm || batch * layer->output.pixels() > 1,
            fmt::format("Layer {} would have one value a channel, which has no variance. Raise the "
                        "batch or the resolution.",
                        layer->name));
  }
}

void check_changes(const std::vector<Change>& changes, const Model& model) {
  Index earlier = 0;
  for (const Change& change : changes) {
    const bool is_fork = change.kind == Change::Kind::Fork;
    require(change.step >= earlier, "The changes are not in the order of their steps. Sort them.");
    require(is_fork == change.from.has_value(),
            "A fork, and no other change, needs the recipe that it came from.");
    require(is_fork || (change.value > 0 && change.value <= LossScale::ceiling),
            fmt::format("The change after step {} cannot set {}. Use a positive number.",
                        change.step, change.value));
    if (change.from) check_recipe(*change.from, model);
    earlier = change.step;
  }
}

/// One that is less than the plan's own. Zero if not even one example fits.
Index batch_within(const RunPlan& plan, Backend& backend, Index bytes) {
  const auto bytes_at = [&](Index batch) {
    StepOptions options = plan.options;
    options.batch = batch;
    return plan_run(plan.model, plan.recipe, options, backend).planned_bytes();
  };
  // Memory now and then dips as the batch grows, so the planner's search comes first: they agree.
  const Index batch = largest_batch(bytes_at, bytes, Settings::most_batch);
  return batch < plan.options.batch ? batch
                                    : largest_batch(bytes_at, bytes, plan.options.batch - 1);
}

std::string batch_advice(Index batch) {
  return batch > 0 ? fmt::format("A batch of {} fits; or lower the resolution.", batch)
                   : "Not even a batch of 1 fits: lower the resolution or the width.";
}

}  // namespace

Index Setup::total_bytes() const {
  Index bytes = 0;
  for (const RunPlan& plan : plans) bytes += plan.planned_bytes();
  return bytes;
}

const RunPlan& Setup::largest() const {
  return *std::max_element(plans.begin(), plans.end(), [](const RunPlan& a, const RunPlan& b) {
    return a.planned_bytes() < b.planned_bytes();
  });
}

ModelEntry model_in(const Settings& settings) {
  const bool is_stored = !settings.model_text.empty() && !is_built_in_model(settings.model);
  return is_stored ? describe_model(settings.model, settings.model_text)
                   : find_model(settings.model);
}

Experiment experiment_of(const std::vector<RunRecord>& runs) {
  Experiment experiment{runs.back().settings, {}};
  Settings& settings = experiment.settings;
  for (const RunRecord& run : runs) {
    if (run.settings == settings && run.forked_at() == 0) experiment.add(run.recipe);
  }
  if (experiment.precisions.empty()) experiment.add(runs.back().recipe);
  const ModelEntry entry = model_in(settings);
  if (entry.task == Task::Regression) settings.resolution = Settings{}.resolution;
  if (settings.data == table_name) settings.data.clear();
  const auto unset = [](auto& field, auto usual) { field = field == usual ? 0 : field; };
  unset(settings.width, entry.default_width);
  unset(settings.depth, entry.default_depth);
  unset(settings.learning_rate, default_rate(settings.optimizer, entry.task));
  unset(settings.adam_epsilon, OptimizerRule{}.epsilon);
  if (entry.task == Task::Generation && settings.eval_images == Settings::default_gan_images)
    settings.eval_images = Settings::all_images;
  return experiment;
}

Recipe recipe_in(const Experiment& experiment, std::string_view name) {
  Recipe recipe = find_recipe(name, experiment.recipes);
  recipe.rounding = experiment.settings.rounding.value_or(recipe.rounding);
  recipe.loss_scale = experiment.settings.loss_scale.value_or(recipe.loss_scale);
  return recipe;
}

StepOptions step_options(const Settings& settings, Task task) {
  OptimizerRule rule{.kind = settings.optimizer,
                     .epsilon = settings.adam_epsilon,
                     .weight_decay = settings.weight_decay};
  if (task == Task::Generation) rule.beta1 = 0.5;
  if (settings.optimizer == OptimizerKind::Sgd) rule.beta1 = settings.momentum;
  return {settings.batch, rule, settings.pixel_range, settings.seed};
}

Settings with_optimizer_defaults(Settings settings) {
  const ModelEntry entry = model_in(settings);
  settings.model = entry.name;
  resolve_optimizer(settings, entry.task);
  return settings;
}

Model resolved_model(Settings& settings, Index channels, Index classes) {
  const ModelEntry entry = model_in(settings);
  resolve_model(settings, entry);
  resolve_optimizer(settings, entry.task);
  require_between("batch", settings.batch, 1, Settings::most_batch);
  DataInfo data{.is_table = entry.task == Task::Regression};
  if (channels == 0 || classes == 0) data = resolve_data(settings, entry);
  if (channels != 0)
    require_between("number of channels", data.channels = channels, 1, Settings::most_width);
  if (classes != 0)
    require_between("number of classes", data.classes = classes, 1, NetworkBuilder::most_extent);
  return model_for(entry, settings, data);
}

Setup plan_experiment(const Experiment& experiment, Backend& backend) {
  Setup setup{experiment.settings};
  Settings& settings = setup.settings;
  const ModelEntry entry = model_in(settings);
  resolve_model(settings, entry);
  setup.data = resolve_data(settings, entry);
  resolve_examples(settings, entry, setup.data);
  resolve_length(settings, setup.data);
  resolve_optimizer(settings, entry.task);

  if (!settings.gpu.empty()) settings.gpu = setup.card.emplace(find_card(settings.gpu)).name;
  require_between("seed", settings.seed, 0, std::numeric_limits<Index>::max());
  require_between("interval of probes", settings.probe_every, -1, Settings::most_steps);
  const Model model = model_for(entry, settings, setup.data);
  check_batch_statistics(model, settings.batch);
  check_changes(setup.changes = experiment.changes, model);
  require(!experiment.precisions.empty(), "No precision is chosen. Choose at least one.");
  for (const std::string& name : experiment.precisions) {
    setup.plans.push_back(
        plan_run(model, recipe_in(experiment, name), step_options(settings, entry.task), backend));
  }
  if (!settings.weights.empty()) {
    setup.weights_note = check_weights(model, settings.weights);
    settings.weights = std::filesystem::absolute(settings.weights).string();
  }
  check_memory(setup, backend);
  return setup;
}

std::unique_ptr<Dataset> open_examples(const Setup& setup) {
  std::unique_ptr<Dataset> data = open_data(setup.data, setup.settings.resolution);
  const Index channels = setup.plans.front().model.networks.front().input.c;
  if (channels != setup.data.channels) data = repeated(std::move(data), channels);
  if (setup.settings.validation > 0) data = held_out(std::move(data), setup.data.train_examples);
  return data;
}

void check_memory(const Setup& setup, Backend& backend) {
  const Index free = backend.free_bytes();
  const Index limit = setup.settings.memory_limit;
  const bool limited = limit > 0 && limit < free;
  const Index room = limited ? limit : free;
  const RunPlan& largest = setup.largest();
  if (largest.planned_bytes() <= room) return;
  // Free memory moves, so advice that uses the last byte of it would fail a moment later.
  const Index batch = batch_within(largest, backend, limited ? room : room - room / 10);
  throw NoRoom(batch, fmt::format("{} would need {} of memory, but {}. {}", largest.recipe.title,
                                  bytes_text(largest.planned_bytes()),
                                  limited ? "the limit is " + bytes_text(room)
                                          : "only " + bytes_text(room) + " is free",
                                  batch_advice(batch)));
}

std::string out_of_memory_advice(const Setup& setup, const Recipe& recipe, Backend& backend) {
  const std::string fact = "The memory ran out: other programs may have taken some.";
  try {
    const Index free = backend.free_bytes();
    const RunPlan& like = setup.plans.front();
    const RunPlan plan = plan_run(like.model, recipe, like.options, backend);
    // It failed with this much free, or with less than the plan needs.
    const Index room = std::min(free, plan.planned_bytes());
    return fact + " " + batch_advice(batch_within(plan, backend, room - room / 10));
  } catch (const std::exception&) {
    return fact + " Close them, or lower the batch.";
  }
}

}  // namespace mantissa
