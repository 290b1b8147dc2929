#include "core/experiments/export/pytorch_recipe.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compile/state_layout.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"
#include "core/experiments/export/torch_needs.hpp"

namespace mantissa {
namespace {

/// For each floating-point tensor of the state dict. A weight that an FP32 layer shares with an
/// earlier layer is FP32 too, since a module has no place to cast it.
std::vector<std::pair<std::string, Format>> tensor_formats(const Model& model,
                                                           const Recipe& recipe) {
  std::vector<bool> is_raised(model.parameters.size());
  for (const Layer& layer : model.layers) {
    if (recipe.for_layer(layer.key()).weights == recipe.weights) continue;
    for (const std::size_t index : layer.parameters) is_raised[index] = true;
  }
  std::vector<std::pair<std::string, Format>> formats;
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    const Parameter& parameter = model.parameters[index];
    if (parameter.role == Role::Counter || parameter.role == Role::Constant) continue;
    formats.emplace_back(parameter.name,
                         is_raised[index] ? Format::FP32 : stored_format(model, recipe, index));
  }
  return formats;
}

/// A module stands for its tensors if they all have one format.
std::vector<std::string> other_weights_code(const Model& model, const Recipe& recipe) {
  const auto module_of = [](const std::string& name) {
    return name.substr(0, name.find('.') == std::string::npos ? 0 : name.rfind('.'));
  };
  const auto tensors = tensor_formats(model, recipe);
  std::map<std::string, std::set<Format>> by_module;
  for (const auto& [name, format] : tensors) by_module[module_of(name)].insert(format);
  std::vector<std::string> entries;
  std::set<std::string> listed;
  for (const auto& [name, format] : tensors) {
    const std::string module = module_of(name);
    const std::string& key = !module.empty() && by_module[module].size() == 1 ? module : name;
    if (format != recipe.weights && listed.insert(key).second)
      entries.push_back(python_string(key) + ": " + torch_type(format));
  }
  return entries;
}

std::string recipe_entry_code(const Model& model, const Recipe& recipe) {
  std::vector<std::string> lines;
  for (const std::string& remark : training_remarks(model, recipe)) lines.push_back("# " + remark);
  lines.push_back(python_string(recipe.name) + ": Recipe(");
  const auto add = [&](std::string_view name, const std::string& value) {
    lines.push_back(fmt::format("    {}={},", name, indented(value, 8)));
  };
  add("weights", torch_type(recipe.weights));
  add("activations", torch_type(recipe.activations));
  if (!recipe.layers.empty()) add("layers", layer_types_code(recipe, 92));
  if (const auto others = other_weights_code(model, recipe); !others.empty())
    add("weights_of", python_list(others, "{}", 92));
  return fmt::format("    {}\n    ),\n", join(lines, "\n    "));
}

}  // namespace

std::vector<std::string> training_remarks(const Model& model, const Recipe& recipe) {
  const TorchNeeds needs(model, recipe);
  std::vector<std::string> remarks;
  const LossScale& scale = recipe.loss_scale;
  if (needs.uses_tf32) remarks.emplace_back("Set torch.backends.cuda.matmul.allow_tf32 = True.");
  if (scale.mode != ScaleMode::None && !needs.lacks_optimizer) {
    remarks.push_back(fmt::format("Train with torch.amp.GradScaler({}).", scaler_arguments(scale)));
    if (scale.mode == ScaleMode::Static)
      remarks.push_back(
          fmt::format("Keep its scale fixed with update({}).", python_float(scale.initial)));
  }
  if (needs.has_masters)
    remarks.emplace_back("The optimizer must update FP32 copies of the weights.");
  if (needs.has_masters && !needs.lacks_optimizer)
    remarks.emplace_back("`make_step` of the whole script does that for your module.");
  if (!needs.lacks_optimizer) return remarks;
  remarks.emplace_back(
      "torch.optim and GradScaler cannot update it as Mantissa does, which needs:");
  remarks.push_back(fmt::format("- the optimizer's state in {};", info(recipe.optimizer).title()));
  if (scale.mode != ScaleMode::None)
    remarks.push_back(fmt::format("- a {} loss scale of {}, undone in FP32;",
                                  scale.mode == ScaleMode::Static ? "fixed" : "dynamic",
                                  exact_text(scale.initial)));
  remarks.push_back(
      recipe.rounding == Rounding::Kahan
          ? "- Kahan summation of the updates, as in torch-optimi's optimizers with kahan_sum=True."
          : fmt::format("- {} rounding of the new weights.", to_text(recipe.rounding)));
  return remarks;
}

std::string layer_types_code(const Recipe& recipe, std::size_t columns) {
  std::vector<std::string> entries;
  entries.reserve(recipe.layers.size());
  for (const LayerFormat& each : recipe.layers)
    entries.push_back(python_string(each.layer) + ": " +
                      torch_type(recipe.for_layer(each.layer).activations));
  return python_list(entries, "{}", columns);
}

std::string scaler_arguments(const LossScale& scale) {
  // GradScaler counts its steps in 32 bits.
  const double interval =
      std::min<double>(std::ceil(scale.growth_interval), std::numeric_limits<std::int32_t>::max());
  return fmt::format("init_scale={}, growth_interval={:.0f}", python_float(scale.initial),
                     interval);
}

void add_recipe_code(const Model& model, std::span<const Recipe> recipes, Script& script) {
  std::string entries;
  std::set<std::string> names;
  for (const Recipe& recipe : recipes) {
    if (!TorchNeeds(model, recipe).lacks_types && names.insert(recipe.name).second)
      entries += recipe_entry_code(model, recipe);
  }
  if (entries.empty()) return;
  script.include("module_types");
  script.add(fmt::format("RECIPES = {{\n{}}}", entries));
}

std::string pytorch_recipe_module(const Settings& settings, std::span<const Recipe> recipes) {
  const Model model = model_of(settings);
  for (const Recipe& recipe : recipes) {
    check_recipe(recipe, model);
    if (!TorchNeeds(model, recipe).lacks_types) continue;
    throw InputError(fmt::format(
        "PyTorch has no such mix of formats as the recipe {}, so it cannot be applied to your "
        "module. Choose one of FP32, FP16 and BF16, or export the whole script, which emulates "
        "it.{}",
        recipe.name,
        packs_any_operands(recipe) ? " For FP8 and FP4, export for torchao or transformer-engine."
                                   : ""));
  }
  Script script;
  add_recipe_code(model, recipes, script);
  return script.text(fmt::format(
      "\"\"\"Applies a recipe from Mantissa {} to your own module. It needs PyTorch 2.4 or "
      "later.\n\n"
      "Call `apply_recipe(model)` before you make the optimizer, and train with no autocast of "
      "your own.\nThe comments in RECIPES say what else a recipe needs of the training loop.\n"
      "\"\"\"\n",
      MANTISSA_VERSION));
}

}  // namespace mantissa
