#include "core/graph/recipe.hpp"

#include <fmt/core.h>

#include <array>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {

std::span<const Preset> all_presets() {
  using enum Format;
  constexpr LossScale dynamic = LossScale::dynamic();
  static const std::array presets{
      Preset{{"fp64", "FP64", FP64, false, FP64, FP64, FP64, FP64, {}},
             "",
             "Everything in double precision: 16 digits, at twice the memory of FP32."},
      Preset{
          {"fp32", "FP32", FP32, false, FP32, FP32, FP32, FP32, {}},
          "o0",
          "Everything in single precision: 7 digits. The other runs are compared with this one."},
      Preset{{"tf32", "TF32", FP32, false, TF32, FP32, FP32, FP32, {}},
             "",
             "FP32, but products keep only 10 mantissa bits of their operands, as on the tensor "
             "cores of Ampere and later. It saves no memory."},
      Preset{{"fp16", "FP16 mixed (O1)", FP32, false, FP16, FP16, FP32, FP32, dynamic},
             "o1 amp",
             "What torch.autocast does: FP16 activations and products, FP32 weights cast at each "
             "use, and a dynamic loss scale so that small gradients survive."},
      Preset{{"fp16-master", "FP16 master (O2)", FP16, true, FP16, FP16, FP32, FP32, dynamic},
             "o2",
             "FP16 weights and activations. Updates go to an FP32 master copy, so small ones are "
             "not lost; the loss scale is dynamic."},
      Preset{{"fp16-pure", "FP16 pure (O3)", FP16, false, FP16, FP16, FP16, FP16, {}},
             "o3",
             "Everything in FP16, with no safety net. Adam's second moment and epsilon underflow, "
             "so expect NaN unless you raise epsilon or use SGD."},
      Preset{{"bf16", "BF16 mixed", FP32, false, BF16, BF16, FP32, FP32, {}},
             "",
             "BF16 activations and products with FP32 weights. BF16 has FP32's range, so it needs "
             "no loss scale, but it keeps only 2 to 3 digits."},
      Preset{{"bf16-pure", "BF16 pure", BF16, false, BF16, BF16, BF16, BF16, {}},
             "",
             "Everything in BF16. An update below about 1/256 of its weight is rounded away."},
  };
  return presets;
}

const Recipe& find_recipe(std::string_view name) {
  const std::string wanted = lower_case(trimmed(name));
  std::vector<std::string> names;
  for (const Preset& preset : all_presets()) {
    if (preset.recipe.name == wanted) return preset.recipe;
    for (const std::string_view alias : split(preset.aliases, ' ')) {
      if (!alias.empty() && alias == wanted) return preset.recipe;
    }
    names.push_back(preset.recipe.name);
  }
  throw InputError(fmt::format("There is no precision \"{}\". Use {}.", name, join(names, ", ")));
}

LossScale parse_loss_scale(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "dynamic") return LossScale::dynamic();
  if (word == "none") return {};
  const double scale = parse_double(word).value_or(0);
  if (scale >= 1 / LossScale::ceiling && scale <= LossScale::ceiling) {
    return {ScaleMode::Static, scale};
  }
  throw InputError(fmt::format(
      "\"{}\" is no loss scale. Use dynamic, none, or a positive number such as 1024.", text));
}

std::string to_text(const LossScale& scale) {
  if (scale.mode == ScaleMode::Static) return exact_text(scale.initial);
  return scale.mode == ScaleMode::Dynamic ? "dynamic" : "none";
}

}  // namespace mantissa
