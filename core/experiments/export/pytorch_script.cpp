#include "core/experiments/export/pytorch_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "core/compile/state_layout.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

std::string changes_code(const std::vector<Change>& changes) {
  std::vector<std::string> rates;
  std::string remarks;
  for (const Change& change : changes) {
    if (change.kind == Change::Kind::LearningRate) {
      rates.push_back(fmt::format("{}: {}", change.step, exact_text(change.value)));
      continue;
    }
    remarks +=
        fmt::format("# Mantissa's run changed its {} after step {}. This script does not.\n",
                    change.kind == Change::Kind::Fork ? "recipe" : "loss scale", change.step);
  }
  return fmt::format("LEARNING_RATE_AFTER_STEP: dict[int, float] = {}\n{}",
                     python_list(rates, "{}"), remarks);
}

std::string loss_constants_code(const Resolved& resolved) {
  const Model& model = resolved.model;
  if (model.task == Task::Generation) {
    const Dims& noise = model.networks.back().input();
    return fmt::format("NOISE_SHAPE = [{}]\n", fmt::join(std::span(noise).subspan(1), ", "));
  }
  if (model.loss == LossKind::CrossEntropy)
    return fmt::format("LABEL_SMOOTHING = {}\n", exact_text(resolved.settings.label_smoothing));
  return fmt::format("LOSS = torch.nn.functional.{}\n",
                     model.loss == LossKind::SquaredError    ? "mse_loss"
                     : model.loss == LossKind::AbsoluteError ? "l1_loss"
                                                             : "binary_cross_entropy_with_logits");
}

std::string settings_code(const Resolved& resolved, const std::vector<Change>& changes,
                          bool needs_fp64) {
  const auto& [settings, data, model] = resolved;
  std::string code = fmt::format(
      "SEED = {}\nSTEPS = {}\nBATCH = {}\nACCUMULATE = {}  # Batches in a step.\nSHUFFLE = {}\n"
      "LEARNING_RATE = {}\nWARMUP = {}\nSCHEDULE = {}\n{}",
      settings.seed, settings.steps, settings.batch, settings.accumulate,
      python_bool(settings.shuffle), exact_text(settings.learning_rate), settings.warmup,
      python_string(names_of(settings.schedule).at(static_cast<std::size_t>(settings.schedule))),
      changes_code(changes));
  code += loss_constants_code(resolved);
  return code + fmt::format(
                    "TRAIN_EXAMPLES = {}\nEVAL_EXAMPLES = {}\n"
                    "VALIDATION = {}  # So many training examples stand in for the test split.\n"
                    "VALIDATION_IS_RANDOM = {}  # Otherwise they are the last ones.\n"
                    "FULL_PRECISION = torch.{}\n",
                    data.train_examples, settings.eval_images, settings.validation,
                    python_bool(data.is_sorted), needs_fp64 ? "float64" : "float32");
}

void add_training_code(const Model& model, Script& script) {
  if (model.task == Task::Generation) {
    script.include("gan");
  } else if (model.loss == LossKind::CrossEntropy) {
    script.include(model.task == Task::Language ? "language" : "classification");
    script.include("supervised");
  } else {
    script.include("value_loss");
    script.include(model.task == Task::Classification ? "binary_classification" : "regression");
    script.include("supervised");
  }
  script.include("command_line");
}

}  // namespace

std::string pytorch_script(const Experiment& experiment, std::span<const Recipe> recipes) {
  Resolved resolved = resolve_experiment(experiment, {.afresh = false});
  for (const Recipe& recipe : recipes) check_recipe(recipe, resolved.model);
  if (std::string& weights = resolved.settings.weights; !weights.empty()) {
    check_weights(resolved.model, weights);
    weights = std::filesystem::absolute(weights).string();
  }
  const bool needs_fp64 = std::any_of(recipes.begin(), recipes.end(), [](const Recipe& recipe) {
    return recipe.weights == Format::FP64;
  });
  Script script;
  script.add(settings_code(resolved, experiment.changes, needs_fp64));
  add_data_code(resolved, script);
  add_model_code(resolved, script);
  add_trainer_code(resolved, recipes, script);
  add_training_code(resolved.model, script);
  return script.text(fmt::format(
      "#!/usr/bin/env python3\n"
      "\"\"\"Trains and evaluates in PyTorch what Mantissa {} would. See --help for its "
      "options.\n\n"
      "It needs Python 3.10 and PyTorch {}, and the other libraries that it imports.\n"
      "\"\"\"\n",
      MANTISSA_VERSION, resolved.model.is_imported ? "as new as the archive" : "2.4 or later"));
}

}  // namespace mantissa
