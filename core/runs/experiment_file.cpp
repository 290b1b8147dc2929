#include "core/runs/experiment_file.hpp"

#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/models/catalogue.hpp"
#include "core/runs/device_choice.hpp"
#include "core/runs/json_fields.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/run_json.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;
using namespace json;

/// Drops what the base brought along and the file has turned off, and refuses a contradiction.
void settle_scaling(const Json& json, Recipe& recipe) {
  if (json.contains("scaling") && !json.contains("scaled_operands")) recipe.scaled_operands = true;
  if (!recipe.scaled_operands) {
    if (json.contains("scaling") && recipe.scaling != ByOperand<Scaling>{})
      throw InputError("a recipe has a scaling, but scaled_operands is false, so leave one out");
    recipe.scaling = {};
  }
  for (const Operand operand : all_operands) {
    Scaling& own = recipe.scaling[operand];
    if (own.granularity != Granularity::None || own == Scaling::none()) continue;
    if (json.contains(Json::json_pointer("/scaling") / std::string(to_text(operand)) / "rule")) {
      throw InputError(fmt::format(
          "the rule {} does not go with the granularity none, so leave it out", to_text(own.rule)));
    }
    own = Scaling::none();
  }
}

Recipe read_recipe(Json json) {
  require(json.is_object(), json, "a recipe in braces");
  std::string base = "fp32";
  read_key(json, "base", base, Author::Person);
  json.erase("base");
  Recipe recipe = find_recipe(base);
  recipe.name.clear();
  recipe.title.clear();
  read_into(json, recipe, Author::Person);
  settle_scaling(json, recipe);
  if (json.contains("operands") && !json.contains("gradient_operands")) {
    recipe.gradient_compute_format =
        gradient_format_for(recipe.compute_format, recipe.quantizer(Operand::Gradient).scaling);
  }
  check_custom_name(recipe.name);
  if (recipe.title.empty()) recipe.title = recipe.name;
  return recipe;
}

/// A file's paths are relative to the file, so that it can be moved along with its data.
void resolve(std::string& name, const fs::path& folder) {
  if (!name.empty() && !is_built_in_data(name) && is_there(folder / name))
    name = (folder / name).string();
}

Experiment experiment_from(Json json, const fs::path& folder) {
  refuse_other_keys(json, {"format_version", "settings", "precisions", "recipes", "changes",
                           "seeds", "sweep", "slurm"});
  Experiment experiment;
  for (const Setting& setting : all_settings()) {
    const std::string key(setting.key);
    if (setting.kind != Setting::Kind::Bytes || !json.contains("settings") ||
        !json["settings"].contains(key))
      continue;
    Json& limit = json["settings"][key];
    if (const auto bytes = parse_bytes(limit.is_string() ? limit.get<std::string>() : ""))
      limit = *bytes;
  }
  if (const Json::json_pointer inline_model("/settings/model_text");
      json.contains(inline_model) && json[inline_model].is_object())
    json[inline_model] = text_of(json[inline_model]);
  read_key(json, "settings", experiment.settings, Author::Person);
  if (!is_built_in_model(experiment.settings.model)) resolve(experiment.settings.model, folder);
  for (const Setting& setting : all_settings()) {
    if (setting.kind == Setting::Kind::File)
      resolve(experiment.settings.*std::get<std::string Settings::*>(setting.member), folder);
  }
  const Json recipes = json.value("recipes", Json::array());
  require(recipes.is_array(), recipes, "a list of recipes");
  if (!recipes.empty()) experiment.precisions.clear();
  for (const Json& each : recipes) {
    const Recipe recipe = read_recipe(each);
    for (const Recipe& other : experiment.recipes) {
      if (lower_case(other.name) == lower_case(recipe.name))
        throw InputError("two recipes are named " + recipe.name);
    }
    experiment.add(recipe);
  }
  read_key(json, "precisions", experiment.precisions, Author::Person);
  for (std::string& name : experiment.precisions) name = find_recipe(name, experiment.recipes).name;
  read_key(json, "changes", experiment.changes, Author::Person);
  read_key(json, "seeds", experiment.seeds, Author::Person);
  read_key(json, "sweep", experiment.grid, Author::Person);
  read_key(json, "slurm", experiment.slurm, Author::Person);
  return experiment;
}

}  // namespace

std::string experiment_to_json(const Experiment& experiment) {
  Json json{{"format_version", experiment_format_version},
            {"settings", written(experiment.settings)},
            {"precisions", experiment.precisions},
            {"recipes", written(experiment.recipes)},
            {"changes", written(experiment.changes)},
            {"seeds", experiment.seeds},
            {"sweep", written(experiment.grid)}};
  if (experiment.slurm != SlurmOptions{}) json["slurm"] = written(experiment.slurm);
  return text_of(json);
}

Experiment experiment_from_json(std::string_view text, const fs::path& folder) {
  return experiment_from(parse_object(text), folder);
}

void write_experiment(const fs::path& path, const Experiment& experiment) {
  write_file(path, experiment_to_json(experiment));
}

Experiment read_experiment(const fs::path& path) {
  const std::string text = read_file(path);
  int version = experiment_format_version;
  try {
    const Json json = parse_object(text);
    read_key(json, "format_version", version, Author::Person);
    if (!json.contains("summary") && version <= experiment_format_version)
      return experiment_from(json, path.parent_path());
    if (json.contains("summary")) version = 0;
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("{} is not a valid experiment: {}. Correct it; docs/recipes.md has an example.",
                    path.string(), fault_of(error)));
  }
  refuse_newer(path, version, experiment_format_version);
  const RunRecord run = read_run_json(path);
  if (!run.settings.model_text.empty()) find_model_of(run, path);
  Experiment replay{run.settings, {}, {}, run.changes};
  keep_arithmetic(replay.settings, {&run, 1});
  replay.add(run.recipe);
  return replay;
}

}  // namespace mantissa
