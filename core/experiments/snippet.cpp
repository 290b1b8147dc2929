#include "core/experiments/snippet.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {
namespace {

/// The name of the preset that it is but for its loss scale, or nothing.
std::string kind_of(Recipe recipe) {
  if (holds(recipe.weights, Format::FP32)) recipe.rounding = Rounding::Nearest;
  for (const Preset& preset : all_presets()) {
    recipe.loss_scale = preset.recipe.loss_scale;
    if (preset.recipe.has_fields_of(recipe)) return preset.recipe.name;
  }
  return {};
}

std::string_view lack_of(const Recipe& recipe) {
  if (!recipe.layers.empty()) return "it has no one setting for a format in each layer";
  if (is_fp8(recipe.compute_format))
    return "it does not train convolutions in FP8, and scales FP8 otherwise";
  if (recipe.master_copy) return "it keeps no master copy beside narrow weights";
  if (recipe.rounding == Rounding::Stochastic) return "its optimizers do not round stochastically";
  return recipe.compute_format == Format::TF32 ? "its back end decides about TF32, not a policy"
                                               : "it has no such mix of formats";
}

std::string no_equivalent(std::string_view framework, const Recipe& recipe, std::string_view lack) {
  const bool like_fp16 = recipe.activations == Format::FP16;
  const std::string_view nearest = like_fp16                            ? "fp16"
                                   : recipe.activations == Format::BF16 ? "bf16"
                                                                        : "fp32";
  return fmt::format("# {} has no equivalent of {}:\n# {}.\n# The nearest that it has is {}.\n",
                     framework, recipe.name, lack, nearest);
}

std::string_view python_type(Format format) {
  if (format == Format::FP64) return "float64";
  if (format == Format::FP16) return "float16";
  return format == Format::BF16 ? "bfloat16" : "float32";
}

/// Nothing where the objective keeps Adam's default.
std::string beta1_argument(const Settings& settings, std::string_view pattern) {
  const double beta1 = model_in(settings).traits().adam_beta1;
  return beta1 == OptimizerRule{}.beta1 ? "" : fmt::format(fmt::runtime(pattern), beta1);
}

std::string torch_optimizer(const Settings& settings) {
  const std::string decay =
      settings.weight_decay > 0 ? fmt::format(", weight_decay={}", settings.weight_decay) : "";
  if (settings.optimizer == OptimizerKind::Sgd) {
    return fmt::format("SGD(model.parameters(), lr={}, momentum={}{})", settings.learning_rate,
                       settings.momentum, decay);
  }
  return fmt::format("Adam(model.parameters(), lr={}, {}eps={}{})", settings.learning_rate,
                     beta1_argument(settings, "betas=({}, 0.999), "), settings.adam_epsilon, decay);
}

std::string pytorch(const Recipe& recipe, const Settings& settings) {
  const std::string kind = kind_of(recipe);
  const LossScale& scale = recipe.loss_scale;
  const bool scales = scale.mode != ScaleMode::None;
  if (kind.empty() || recipe.master_copy || is_fp8(recipe.compute_format))
    return no_equivalent("PyTorch", recipe, lack_of(recipe));
  if (scales && !holds(recipe.weights, Format::FP32)) {
    return fmt::format(
        "# PyTorch has no equivalent of {} with a loss scale:\n# its scaler does not unscale "
        "16-bit gradients.\n",
        recipe.name);
  }
  std::string code = fmt::format(
      "import torch\n\ntorch.backends.cuda.matmul.allow_tf32 = "
      "{0}\ntorch.backends.cudnn.allow_tf32 = {0}\n\n\n"
      "def make_step(model, loss_fn, device=\"cuda\"):\n    model.to(device, torch.{1})\n    "
      "optimizer = torch.optim.{2}\n",
      kind == "tf32" ? "True" : "False", python_type(recipe.weights), torch_optimizer(settings));
  if (scales) {
    code += fmt::format(
        "    scaler = torch.amp.GradScaler(device, init_scale={:.1f}, growth_interval={:.0f})\n",
        scale.initial, scale.growth_interval);
  }
  code += fmt::format(
      "\n    def step(inputs, targets):\n        optimizer.zero_grad()\n        inputs = "
      "inputs.to(device, torch.{})\n",
      python_type(recipe.weights));
  if (recipe.activations != recipe.weights) {
    code += fmt::format("        with torch.autocast(device, dtype=torch.{}):\n    ",
                        python_type(recipe.activations));
  }
  code += fmt::format("        loss = loss_fn(model(inputs){}, targets.to(device))\n",
                      holds(recipe.weights, Format::FP32) ? "" : ".float()");
  code += scales ? fmt::format(
                       "        scaler.scale(loss).backward()\n        scaler.step(optimizer)\n    "
                       "    scaler.update({})\n",
                       scale.mode == ScaleMode::Static
                           ? fmt::format("float({})", exact_text(scale.initial))
                           : "")
                 : "        loss.backward()\n        optimizer.step()\n";
  return code + "        return loss.detach()\n\n    return step\n";
}

std::string keras(const Recipe& recipe, const Settings& settings) {
  const std::string kind = kind_of(recipe);
  if (kind.empty() || kind == "tf32" || recipe.master_copy || is_fp8(recipe.compute_format))
    return no_equivalent("Keras", recipe, lack_of(recipe));
  if (kind == "bf16-pure" && settings.optimizer == OptimizerKind::Adam) {
    return no_equivalent("Keras", recipe,
                         "its Adam rounds a beta of 0.999 to 1 in BF16, and then moves no weight");
  }
  const LossScale& scale = recipe.loss_scale;
  std::string arguments =
      settings.optimizer == OptimizerKind::Sgd
          ? fmt::format("SGD({:#}, momentum={:#}", settings.learning_rate, settings.momentum)
          : fmt::format("Adam({:#}, {}epsilon={}", settings.learning_rate,
                        beta1_argument(settings, "beta_1={}, "), settings.adam_epsilon);
  if (scale.mode == ScaleMode::Static)
    arguments += ", loss_scale_factor=" + exact_text(scale.initial);
  std::string code = fmt::format(
      "import keras\n\n# Set this before the model is built. Give its last layer "
      "dtype=\"{}\".\nkeras.config.set_dtype_policy(\"{}{}\")\n\n"
      "optimizer = keras.optimizers.{})\n",
      python_type(kind == "fp64" ? Format::FP64 : Format::FP32),
      recipe.activations != recipe.weights ? "mixed_" : "", python_type(recipe.activations),
      arguments);
  if (kind == "fp64") {
    code +=
        "# Without this, some of its back ends compute in FP32 anyway: check a layer's "
        "output.\n"
        "if hasattr(keras.config, \"set_x64_mode\"):\n    "
        "keras.config.set_x64_mode(\"explicit_x64\")\n";
  }
  if (scale.mode == ScaleMode::Dynamic) {
    code += fmt::format(
        "optimizer = keras.optimizers.LossScaleOptimizer(\n    optimizer, initial_scale={:.1f}, "
        "dynamic_growth_steps={:.0f}\n)\n",
        scale.initial, scale.growth_interval);
  }
  if (scale.mode == ScaleMode::Static)
    code += "# With a fixed scale, Keras does not skip a step that overflows.\n";
  if (settings.weight_decay > 0) {
    code += fmt::format("# For the weight decay, give each layer keras.regularizers.L2({}).\n",
                        settings.weight_decay / 2);
  }
  return code + "# Then: model.compile(optimizer=optimizer, loss=..., auto_scale_loss=False)\n";
}

}  // namespace

std::string snippet_for(Framework framework, const Recipe& recipe, const Settings& settings) {
  std::string code =
      framework == Framework::PyTorch ? pytorch(recipe, settings) : keras(recipe, settings);
  if (settings.label_smoothing != 0)
    code += fmt::format("# Give the cross-entropy loss label_smoothing={}.\n",
                        settings.label_smoothing);
  return code;
}

}  // namespace mantissa
