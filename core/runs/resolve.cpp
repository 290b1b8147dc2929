#include "core/runs/resolve.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/compile/state_layout.hpp"
#include "core/data/normalization.hpp"
#include "core/models/catalogue.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

/// Labels are 32-bit.
constexpr Index max_planned_classes = std::numeric_limits<std::int32_t>::max();

void require(bool holds, const std::string& message) {
  if (!holds) throw InputError(message);
}

void require_between(std::string_view name, Index value, Index least, Index most) {
  require(value >= least && value <= most,
          fmt::format("The {} cannot be {}. Use {} to {}.", name, value, least, most));
}

void check_limits(const Settings& settings) {
  for (const Setting& setting : all_settings()) setting.check(settings);
  parse_normalization(settings.normalize);
}

void resolve_model(Settings& settings, const ModelEntry& entry) {
  settings.model = entry.name;
  settings.model_text = is_built_in_model(entry.name) ? "" : entry.text;
  const auto resolve = [&](std::string_view name, Index& value, Index default_value) {
    require(default_value > 0 || value == 0,
            fmt::format("The {} of {} is fixed. Leave it out, or use mlp.", name, entry.name));
    if (value == 0) value = default_value;
  };
  resolve("width", settings.width, entry.default_width);
  resolve("depth", settings.depth, entry.default_depth);
}

DataInfo resolve_data(Settings& settings, const ModelEntry& entry, const Indexing& indexing) {
  const std::string default_value =
      entry.takes == Takes::Tables ? std::string(table_name) : default_images();
  if (settings.data.empty()) settings.data = default_value;
  DataInfo data = describe_data(settings.data_request(), indexing);
  require(entry.takes != (data.is_table ? Takes::Images : Takes::Tables),
          fmt::format("{} trains on {}, which \"{}\" is not. Use the data {}, or the model mlp.",
                      entry.name, data.is_table ? "a set of images" : "a table", settings.data,
                      default_value));
  require(entry.traits().generates_images || data.is_table || data.classes > 0 ||
              data.has_numeric_target,
          fmt::format("The images in {} have no classes. Put them in a folder for each class, name "
                      "a labels file, or train a GAN.",
                      data.name));
  require(
      entry.traits().generates_images || data.classes != 1 || !(data.has_files || data.is_table),
      fmt::format("{} has one class alone{}, which leaves nothing to learn. Add another, or name "
                  "another target.",
                  data.name, data.target.empty() ? "" : " in its target, \"" + data.target + '"'));
  settings.data = data.name;
  if (!settings.labels.empty())
    settings.labels = std::filesystem::absolute(settings.labels).string();
  return data;
}

Dims input_of(const ModelEntry& entry, const Settings& settings, const DataInfo& data) {
  const bool repeats = !data.is_table && data.channels == 1;
  require(
      entry.channels == 0 || entry.channels == data.channels || repeats,
      fmt::format("{} takes {} channels, but the data has {}. Use other data, or another model.",
                  entry.name, entry.channels, data.channels));
  if (data.is_table) return {1, data.channels};
  return {1, std::max(entry.channels, data.channels), settings.resolution, settings.resolution};
}

void resolve_examples(Settings& settings, const ModelEntry& entry, DataInfo& data) {
  require(data.train_examples > 0,
          fmt::format("{} holds no training examples. Use other data.", data.name));
  if (settings.validation != 0) {
    require_between("number of validation examples", settings.validation, 1,
                    data.train_examples - 1);
    data.train_examples -= data.test_examples = settings.validation;
    data.split = "The test examples are held out of the training split by --validation.";
  }
  require(settings.batch <= data.train_examples,
          fmt::format("A batch of {} is larger than the {} training examples of {}. Lower the "
                      "batch to {} or less.",
                      settings.batch, data.train_examples, data.name, data.train_examples));
  if (entry.traits().generates_images) {
    // Its scores are compared with those of as many training images.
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
    require_between("number of epochs", settings.epochs, 1, Settings::max_steps / per_epoch);
    settings.steps = settings.epochs * per_epoch;
  }
  if (settings.steps == 0) settings.steps = Settings::default_steps;
}

double default_rate(OptimizerKind optimizer, const ModelEntry& entry) {
  return optimizer == OptimizerKind::Adam ? entry.traits().adam_learning_rate : 1e-3;
}

void resolve_optimizer(Settings& settings, const ModelEntry& entry) {
  const bool adam = settings.optimizer == OptimizerKind::Adam;
  if (settings.learning_rate == 0) settings.learning_rate = default_rate(settings.optimizer, entry);
  if (adam && settings.adam_epsilon == 0) settings.adam_epsilon = OptimizerRule{}.epsilon;
}

void resolve_normalization(Settings& settings, Index channels) {
  // Grey pixels take the averages of ImageNet's three channels.
  if (channels == 1 && lower_case(trimmed(settings.normalize)) == "imagenet")
    settings.normalize = "0.449:0.226";
  const Normalization wanted = parse_normalization(settings.normalize);
  wanted.check_count(channels, "channel");
  require(wanted.means.size() <= 1 || channels == 3,
          "Only RGB images can be normalised by channel. Give --normalize one mean and one "
          "standard deviation.");
}

Model model_for(const ModelEntry& entry, Settings& settings, const DataInfo& data) {
  if (data.is_table) {
    settings.resolution = 0;
  } else {
    require_between("resolution", settings.resolution, 1, Settings::max_resolution);
    resolve_normalization(settings, input_of(entry, settings, data)[1]);
  }
  return build_model(entry, {input_of(entry, settings, data), data.classes, settings.width,
                             settings.depth, data.is_table});
}

/// Empty for the default, which is the pixel range.
std::vector<PixelScale> pixel_scales_of(const Normalization& wanted) {
  if (wanted.kind == Normalization::Kind::None) return {{1, 0}};
  std::vector<PixelScale> scales;
  scales.reserve(wanted.means.size());
  for (std::size_t channel = 0; channel < wanted.means.size(); ++channel) {
    const double deviation = wanted.deviations[channel];
    scales.push_back({255 * deviation, -wanted.means[channel] / deviation});
  }
  return scales;
}

std::string pixel_normalization_text(const Settings& settings) {
  const Normalization wanted = parse_normalization(settings.normalize);
  switch (wanted.kind) {
    case Normalization::Kind::None: return "Pixels keep their raw values, from 0 to 255.";
    case Normalization::Kind::Given:
      return fmt::format("Pixels are scaled to [0, 1], and normalised with {}.", wanted.text());
    case Normalization::Kind::Default: break;
  }
  return fmt::format("Pixels are scaled to [{}, 1].",
                     settings.pixel_range == PixelRange::Signed ? -1 : 0);
}

/// Puts what was understood before the data's other notes.
void note_overview(const Settings& settings, DataInfo& data) {
  if (!data.is_table) data.normalization = pixel_normalization_text(settings);
  // Nothing is guessed about built-in data, and scripts expect no message from a plain run on it.
  if (is_built_in_data(data.name) && settings.normalize.empty()) return;
  data.notes.insert(data.notes.begin(), overview_of(data));
}

void check_batch_statistics(const Model& model, Index batch) {
  for (const Layer* layer : model.trained_layers()) {
    const bool has_statistics = model.parameters[layer->parameters.back()].role == Role::Counter;
    require(!has_statistics || batch * numel(layer->output) > layer->output[1],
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

}  // namespace

ModelEntry model_in(const Settings& settings) {
  const bool is_stored = !settings.model_text.empty() && !is_built_in_model(settings.model);
  return is_stored ? describe_model(settings.model, settings.model_text)
                   : find_model(settings.model);
}

Experiment experiment_of(const std::vector<RunRecord>& runs) {
  Experiment experiment{runs.back().settings, {}};
  Settings& settings = experiment.settings;
  std::vector<std::string> pipelines;
  const auto lacks = [](const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) == names.end();
  };
  std::set<Index> seeds{settings.seed};
  for (const RunRecord& run : runs) {
    settings.pipeline = run.settings.pipeline;
    settings.seed = run.settings.seed;
    if (run.settings != settings || run.forked_at() > 0) continue;
    seeds.insert(settings.seed);
    if (lacks(experiment.precisions, run.recipe.name)) experiment.add(run.recipe);
    if (lacks(pipelines, settings.pipeline)) pipelines.push_back(settings.pipeline);
  }
  if (!pipelines.empty()) settings.pipeline = join(pipelines, ",");
  settings.seed = runs.back().settings.seed;
  for (; seeds.contains(settings.seed - 1); --settings.seed) ++experiment.seeds;
  if (experiment.precisions.empty()) experiment.add(runs.back().recipe);
  const ModelEntry entry = model_in(settings);
  if (settings.resolution == 0) settings.resolution = Settings{}.resolution;
  if (settings.data == table_name && entry.takes == Takes::Tables) settings.data.clear();
  const auto unset = [](auto& field, auto default_value) {
    field = field == default_value ? 0 : field;
  };
  unset(settings.width, entry.default_width);
  unset(settings.depth, entry.default_depth);
  unset(settings.learning_rate, default_rate(settings.optimizer, entry));
  unset(settings.adam_epsilon, OptimizerRule{}.epsilon);
  if (entry.traits().generates_images && settings.eval_images == Settings::default_gan_images)
    settings.eval_images = Settings::all_images;
  return experiment;
}

Recipe recipe_in(const Experiment& experiment, std::string_view name) {
  Recipe recipe = find_recipe(name, experiment.recipes);
  recipe.rounding = experiment.settings.rounding.value_or(recipe.rounding);
  recipe.loss_scale = experiment.settings.loss_scale.value_or(recipe.loss_scale);
  return recipe;
}

std::vector<Recipe> recipes_in(const Experiment& experiment) {
  require(!experiment.precisions.empty(), "No precision is chosen. Choose at least one.");
  std::vector<Recipe> recipes;
  recipes.reserve(experiment.precisions.size());
  for (const std::string& name : experiment.precisions)
    recipes.push_back(recipe_in(experiment, name));
  return recipes;
}

StepOptions step_options(const Settings& settings, Task task) {
  OptimizerRule rule{.kind = settings.optimizer,
                     .epsilon = settings.adam_epsilon,
                     .weight_decay = settings.weight_decay};
  rule.beta1 = rule.kind == OptimizerKind::Sgd ? settings.momentum : traits_of(task).adam_beta1;
  return {.batch = settings.batch,
          .rule = rule,
          .pixel_range = settings.pixel_range,
          .seed = settings.seed,
          .label_smoothing = settings.label_smoothing,
          .normalization = pixel_scales_of(parse_normalization(settings.normalize))};
}

Settings with_optimizer_defaults(Settings settings) {
  const ModelEntry entry = model_in(settings);
  settings.model = entry.name;
  check_limits(settings);
  resolve_optimizer(settings, entry);
  return settings;
}

Model resolved_model(Settings& settings, Index channels, Index classes) {
  const ModelEntry entry = model_in(settings);
  resolve_model(settings, entry);
  check_limits(settings);
  resolve_optimizer(settings, entry);
  DataInfo data{.is_table = entry.takes == Takes::Tables ||
                            (entry.takes == Takes::Both && settings.resolution == 0)};
  if (channels == 0 || classes == 0) data = resolve_data(settings, entry, {.afresh = false});
  if (channels != 0)
    require_between("number of channels", data.channels = channels, 1, Settings::max_width);
  if (classes != 0)
    require_between("number of classes", data.classes = classes, 1, max_planned_classes);
  return model_for(entry, settings, data);
}

Resolved resolve_experiment(const Experiment& experiment, const Indexing& indexing) {
  Resolved resolved{experiment.settings};
  Settings& settings = resolved.settings;
  const ModelEntry entry = model_in(settings);
  resolve_model(settings, entry);
  check_limits(settings);
  resolve_optimizer(settings, entry);
  settings.pipeline = join(checked_pipelines(settings.pipeline), ",");
  check_seeds(settings.seed, 1);

  resolved.data = resolve_data(settings, entry, indexing);
  resolve_examples(settings, entry, resolved.data);
  resolve_length(settings, resolved.data);
  resolved.model = model_for(entry, settings, resolved.data);
  require(settings.label_smoothing == 0 || resolved.model.task == Task::Classification,
          "Label smoothing needs classes, but this is a regression or a GAN. Leave it out.");
  note_overview(settings, resolved.data);
  check_batch_statistics(resolved.model, settings.batch);
  check_changes(experiment.changes, resolved.model);
  return resolved;
}

void check_seeds(Index first, Index count) {
  require_between("number of seeds", count, 1, Experiment::max_seeds);
  // One is kept spare, so that the seed after the last can be worked out.
  const Index most = std::numeric_limits<Index>::max() - count;
  require(first >= 0 && first <= most,
          fmt::format("The seed cannot be {}{}. Use 0 to {}.", first,
                      count > 1 ? fmt::format(", as {} seeds count up from it", count) : "", most));
}

std::vector<std::string> checked_pipelines(std::string_view list) {
  std::vector<std::string> known{std::string(Settings::automatic)};
  known.insert(known.end(), pipeline_names.begin(), pipeline_names.end() - 1);
  std::vector<std::string> names;
  for (const std::string_view given : split(list, ',')) {
    const std::string& name = names.emplace_back(lower_case(trimmed(given)));
    require(std::count(known.begin(), known.end(), name) > 0,
            fmt::format("There is no pipeline \"{}\". Use {}.", given, join(known, ", ")));
  }
  return names;
}

Index threads_of(const Settings& settings) {
  return settings.threads > 0 ? settings.threads : usable_cores();
}

}  // namespace mantissa
