#include "core/experiments/export/keras_snippet.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/torch_needs.hpp"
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

constexpr std::string_view keras_schedule_code = R"(

@keras.saving.register_keras_serializable("mantissa")
class RateSchedule(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, rate: float, warmup: int, steps: int, kind: str, batches: int = 1) -> None:
        self.rate, self.warmup, self.steps, self.kind = rate, warmup, steps, kind
        self.batches = batches  # In a step. Keras gives a schedule the number of the batch.

    def __call__(self, batch: keras.Variable) -> object:
        step = keras.ops.cast(batch // self.batches, "float32")
        progress = keras.ops.minimum((step - self.warmup) / max(1, self.steps - self.warmup), 1)
        cosine = (1 + keras.ops.cos(3.141592653589793 * progress)) / 2
        share = {"constant": 1.0, "linear": 1 - progress, "cosine": cosine}[self.kind]
        warming = (step + 1) / max(1, self.warmup)
        return self.rate * keras.ops.where(step < self.warmup, warming, share)

    def get_config(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("rate", "warmup", "steps", "kind", "batches")}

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
std::string_view what_keras_lacks(const Recipe& recipe, const OptimizerRule& rule) {
  const std::string preset = preset_of(recipe);
  if (!recipe.layers.empty()) return "it has no one setting for a format in each layer";
  if (is_fp8(recipe.compute_format))
    return "it does not train convolutions in FP8, and scales FP8 otherwise";
  if (recipe.packs_operands()) return "it does not train with such operands in FP8, FP6 or FP4";
  if (recipe.master_copy) return "it keeps no master copy beside narrow weights";
  if (recipe.rounding == Rounding::Kahan && !holds(recipe.weights, Format::FP32))
    return "its optimizers have no Kahan summation";
  if (preset == "bf16-pure" && is_adam(rule.kind))
    return "its Adam rounds its betas to BF16, where 0.999 becomes 1 and then no weight moves";
  if (!preset.empty()) return {};
  return recipe.rounding == Rounding::Stochastic ? "its optimizers do not round stochastically"
                                                 : "it has no such mix of formats";
}

std::string keras_optimizer_code(const Recipe& recipe, const Settings& settings,
                                 const StepOptions& options) {
  const OptimizerRule& rule = options.rule;
  const RateSchedule& schedule = options.schedule;
  std::vector arguments{python_float(settings.learning_rate)};
  if (!schedule.is_constant()) {
    arguments[0] = fmt::format(
        "RateSchedule({}, warmup={}, steps={}, kind={}{})", arguments[0], schedule.warmup,
        schedule.steps,
        python_string(names_of(schedule.kind).at(static_cast<std::size_t>(schedule.kind))),
        options.accumulate > 1 ? fmt::format(", batches={}", options.accumulate) : "");
  }
  const auto add = [&](std::string_view name, double value, bool is_wanted = true) {
    if (is_wanted) arguments.push_back(fmt::format("{}={}", name, exact_text(value)));
  };
  if (is_adam(rule.kind)) {
    add("beta_1", rule.beta1);
    add("beta_2", rule.beta2, rule.beta2 != OptimizerRule{}.beta2);
    add("epsilon", rule.epsilon);
  } else {
    arguments.push_back("momentum=" + python_float(rule.beta1));
  }
  // Keras's weight decay is AdamW's, whatever the optimizer.
  const bool decays = rule.kind == OptimizerKind::AdamW && rule.weight_decay > 0;
  add("weight_decay", rule.weight_decay, decays);
  add("global_clipnorm", rule.clip_norm, rule.clip_norm > 0);
  add("gradient_accumulation_steps", static_cast<double>(options.accumulate),
      options.accumulate > 1);
  add("loss_scale_factor", recipe.loss_scale.initial, recipe.loss_scale.mode == ScaleMode::Static);
  return fmt::format(
      "{}{}\noptimizer = {}{}\n{}", is_adam(rule.kind) ? keras_adam_code : "",
      schedule.is_constant() ? "" : keras_schedule_code.substr(is_adam(rule.kind) ? 1 : 0),
      is_adam(rule.kind) ? "PyTorchAdam" : "keras.optimizers.SGD", python_list(arguments, "()"),
      decays && options.decay == Decay::Matrices
          ? "optimizer.exclude_from_weight_decay(var_names=[\"^(bias|beta|gamma|scale)$\"])\n"
          : "");
}

/// The settings that belong to the model, the loss or the data, and so to the user's own code.
std::string keras_model_remarks(const Settings& settings, const StepOptions& options) {
  std::string text;
  if (const OptimizerRule& rule = options.rule;
      rule.weight_decay > 0 && rule.kind != OptimizerKind::AdamW) {
    text += fmt::format("# For the weight decay, give each {} keras.regularizers.L2({}).\n",
                        options.decay == Decay::All ? "weight" : "kernel and embedding",
                        rule.weight_decay / 2);
    if (rule.clip_norm > 0) text += "# Keras then clips that term too, which Mantissa does not.\n";
  }
  if (settings.loss) {
    constexpr std::array losses{
        "SparseCategoricalCrossentropy(from_logits=True, ignore_class=-100)",
        "BinaryCrossentropy(from_logits=True)", "MeanSquaredError()", "MeanAbsoluteError()"};
    text += fmt::format("# The loss is keras.losses.{}.\n",
                        losses.at(static_cast<std::size_t>(*settings.loss)));
  }
  if (settings.label_smoothing != 0)
    text += fmt::format("# Give the cross-entropy loss label_smoothing={}.\n",
                        settings.label_smoothing);
  if (!settings.freeze.empty())
    text += fmt::format("# Set trainable = False for the weights that PyTorch names {}.\n",
                        python_string(settings.freeze));
  if (options.recompute == Recompute::Blocks)
    text += "# To recompute activations, call each of the model's blocks through keras.remat.\n";
  if (!settings.normalize.empty())
    text += fmt::format("# This code does not prepare the inputs. Their normalisation is {}.\n",
                        python_string(settings.normalize));
  if (options.augmentation.flips)
    text += "# For the flips, begin the model with keras.layers.RandomFlip(\"horizontal\").\n";
  if (options.augmentation.crops)
    text +=
        "# For the crops, pad each side with black by an eighth of the image, and use\n"
        "# keras.layers.RandomCrop.\n";
  return text;
}

std::string keras_remarks(const Recipe& recipe, const Settings& settings,
                          const StepOptions& options) {
  std::string text;
  if (recipe.loss_scale.mode == ScaleMode::Static)
    text += "# With a fixed scale, Keras does not skip a step that overflows.\n";
  if (recipe.loss_scale.mode == ScaleMode::Dynamic) {
    text += "# Keras lets the scale fall below 1, where Mantissa stops.\n";
    if (!options.schedule.is_constant())
      text += "# Its schedule waits when a step is skipped, where Mantissa's goes on.\n";
    if (options.accumulate > 1)
      text += "# It skips only the batch that overflows, where Mantissa skips the whole step.\n";
  }
  text += keras_model_remarks(settings, options);
  return text +
         "# Keras initialises layers otherwise. For batch norm as in Mantissa, use\n"
         "# keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5).\n"
         "# Then: model.compile(optimizer=optimizer, loss=..., auto_scale_loss=False)\n";
}

}  // namespace

std::string keras_snippet(const Recipe& recipe, const Settings& settings) {
  const StepOptions options =
      step_options(settings, model_in(settings).is_gan ? Task::Generation : Task::Classification);
  if (const auto lack = what_keras_lacks(recipe, options.rule); !lack.empty()) {
    const Format type = recipe.activations;
    return fmt::format(
        "# Keras has no equivalent of {}:\n# {}.\n# The nearest that it has is {}. The PyTorch "
        "script has this recipe.\n{}",
        one_line(recipe.name), lack, is_storable(type) ? info(type).name : "fp32",
        packs_any_operands(recipe)
            ? "# For FP8 and FP4 in PyTorch, export for torchao or transformer-engine.\n"
            : "");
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
  code += keras_optimizer_code(recipe, settings, options);
  if (const LossScale& scale = recipe.loss_scale; scale.mode == ScaleMode::Dynamic) {
    code += fmt::format(
        "optimizer = keras.optimizers.LossScaleOptimizer(\n    optimizer, initial_scale={}, "
        "dynamic_growth_steps={:.0f}\n)\n",
        python_float(scale.initial), scale.growth_interval);
  }
  return code + keras_remarks(recipe, settings, options);
}

}  // namespace mantissa
