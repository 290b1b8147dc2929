// Fills in what a user left out, and refuses what makes no sense. All here throw `InputError`.
#pragma once

#include "core/models/description.hpp"
#include "core/runs/record.hpp"
#include "core/runs/training_recipe.hpp"

namespace mantissa {

struct Resolved {
  Settings settings;  ///< With every default filled in.
  DataInfo data;
  Model model;
};

Resolved resolve_experiment(const Experiment& experiment, const Indexing& indexing);

ModelEntry model_in(const Settings& settings);

/// What the settings' data is read as, which depends on the model: `gpt` reads a file as text.
DataRequest data_request_for(Settings settings);

/// What would repeat the last of `runs`, and the others that have its settings. Defaults that
/// depend on the model are left open again, so that they do not follow it to another model.
Experiment experiment_of(const std::vector<RunRecord>& runs);

/// With what the settings replace in it.
Recipe recipe_in(const Experiment& experiment, std::string_view name);
/// One for each of its precisions, of which there must be some.
std::vector<Recipe> recipes_in(const Experiment& experiment);

Settings with_optimizer_defaults(Settings settings);

/// The model that these settings would train, with its and the optimizer's defaults filled in.
/// `channels` and `classes` replace the data's unless they are zero.
Model resolved_model(Settings& settings, Index channels = 0, Index classes = 0);

/// For its layers' names alone, so it reads no images and no table.
Model model_of(Settings settings);

void check_seeds(Index first, Index count);

/// From names between commas.
std::vector<std::string> checked_pipelines(std::string_view list);

Index threads_of(const Settings& settings);

}  // namespace mantissa
