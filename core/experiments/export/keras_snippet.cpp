#include "core/experiments/export/keras_snippet.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {
namespace {

constexpr std::string_view keras_tf32_code = R"(
# On a GPU, each back end would otherwise use TF32 for some FP32 work, and not for the rest.
if keras.backend.backend() == "tensorflow":
    import tensorflow

    tensorflow.config.experimental.enable_tensor_float_32_execution({0})
elif keras.backend.backend() == "jax":
    import jax

    jax.config.update("jax_default_matmul_precision", "{1}")
elif keras.backend.backend() == "torch":
    import torch

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = {0}
)";

constexpr std::string_view keras_adam_code = R"(

# Keras adds epsilon before the bias correction, so at step 1 it acts 32 times larger than in
# PyTorch and Mantissa. This scales it down by the same correction.
@keras.saving.register_keras_serializable("mantissa")
class PyTorchAdam(keras.optimizers.Adam):
    def update_step(self, gradient, variable, learning_rate):
        step = keras.ops.cast(self.iterations + 1, variable.dtype)
        beta_2 = keras.ops.cast(self.beta_2, variable.dtype)
        epsilon = self.epsilon
        self.epsilon = epsilon * keras.ops.sqrt(1 - keras.ops.power(beta_2, step))
        try:
            super().update_step(gradient, variable, learning_rate)
        finally:
            self.epsilon = epsilon

)";

/// The name of the preset that it is but for its loss scale, or nothing.
std::string preset_of(Recipe recipe) {
  if (holds(recipe.weights, Format::FP32)) recipe.rounding = Rounding::Nearest;
  for (const Preset& preset : all_presets()) {
    recipe.loss_scale = preset.recipe.loss_scale;
    if (preset.recipe.has_fields_of(recipe)) return preset.recipe.name;
  }
  return {};
}

/// Empty if Keras has the recipe.
std::string_view what_keras_lacks(const Recipe& recipe, OptimizerKind optimizer) {
  const std::string preset = preset_of(recipe);
  if (!recipe.layers.empty()) return "it has no one setting for a format in each layer";
  if (is_fp8(recipe.compute_format))
    return "it does not train convolutions in FP8, and scales FP8 otherwise";
  if (recipe.master_copy) return "it keeps no master copy beside narrow weights";
  if (preset == "bf16-pure" && is_adam(optimizer))
    return "its Adam rounds a beta of 0.999 to 1 in BF16, and then moves no weight";
  if (!preset.empty()) return {};
  return recipe.rounding == Rounding::Stochastic ? "its optimizers do not round stochastically"
                                                 : "it has no such mix of formats";
}

std::string keras_optimizer_code(const Recipe& recipe, const Settings& settings) {
  const LossScale& scale = recipe.loss_scale;
  const std::string fixed_scale =
      scale.mode == ScaleMode::Static ? ", loss_scale_factor=" + exact_text(scale.initial) : "";
  if (settings.optimizer == OptimizerKind::Sgd) {
    return fmt::format("\noptimizer = keras.optimizers.SGD({:#}, momentum={:#}{})\n",
                       settings.learning_rate, settings.momentum, fixed_scale);
  }
  return fmt::format("{}\noptimizer = PyTorchAdam({:#}, beta_1={}, epsilon={}{})\n",
                     keras_adam_code, settings.learning_rate,
                     model_in(settings).traits().adam_beta1, settings.adam_epsilon, fixed_scale);
}

std::string keras_remarks(const Recipe& recipe, const Settings& settings) {
  std::string text;
  if (recipe.loss_scale.mode == ScaleMode::Static)
    text += "# With a fixed scale, Keras does not skip a step that overflows.\n";
  if (recipe.loss_scale.mode == ScaleMode::Dynamic)
    text += "# Keras lets the scale fall below 1, where Mantissa stops.\n";
  if (settings.weight_decay > 0) {
    text += fmt::format("# For the weight decay, give each weight keras.regularizers.L2({}).\n",
                        settings.weight_decay.value_or(0) / 2);
  }
  if (settings.label_smoothing != 0)
    text += fmt::format("# Give the cross-entropy loss label_smoothing={}.\n",
                        settings.label_smoothing);
  return text +
         "# Keras initialises layers otherwise. For batch norm as in Mantissa, use\n"
         "# keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5).\n"
         "# Then: model.compile(optimizer=optimizer, loss=..., auto_scale_loss=False)\n";
}

}  // namespace

std::string keras_snippet(const Recipe& recipe, const Settings& settings) {
  if (const auto lack = what_keras_lacks(recipe, settings.optimizer); !lack.empty()) {
    const Format type = recipe.activations;
    return fmt::format(
        "# Keras has no equivalent of {}:\n# {}.\n# The nearest that it has is {}. The PyTorch "
        "script has this recipe.\n",
        one_line(recipe.name), lack, is_storable(type) ? info(type).name : "fp32");
  }
  const bool is_fp64 = recipe.weights == Format::FP64;
  std::string code = fmt::format(
      "import keras\n\n# Set this before the model is built. Give its last layer "
      "dtype=\"{}\".\nkeras.config.set_dtype_policy(\"{}{}\")\n",
      is_fp64 ? "float64" : "float32", recipe.activations != recipe.weights ? "mixed_" : "",
      python_type(recipe.activations));
  if (is_fp64) {
    code +=
        "# Without this, some of its back ends compute in FP32 anyway: check a layer's output.\n"
        "if hasattr(keras.config, \"set_x64_mode\"):\n"
        "    keras.config.set_x64_mode(\"explicit_x64\")\n";
  } else {
    const bool uses_tf32 = recipe.compute_format == Format::TF32;
    code += fmt::format(keras_tf32_code, python_bool(uses_tf32),
                        uses_tf32 ? "tensorfloat32" : "highest");
  }
  code += keras_optimizer_code(recipe, settings);
  if (const LossScale& scale = recipe.loss_scale; scale.mode == ScaleMode::Dynamic) {
    code += fmt::format(
        "optimizer = keras.optimizers.LossScaleOptimizer(\n    optimizer, initial_scale={:#}, "
        "dynamic_growth_steps={:.0f}\n)\n",
        scale.initial, scale.growth_interval);
  }
  return code + keras_remarks(recipe, settings);
}

}  // namespace mantissa
