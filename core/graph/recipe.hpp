// Which format each kind of tensor takes. The presets are rows of a table, not code paths.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/numeric/format.hpp"
#include "core/numeric/update_math.hpp"

namespace mantissa {

struct Recipe {
  std::string name;
  std::string title;
  Format weights = Format::FP32;
  bool master_copy = false;  ///< Updates go to an FP32 copy, from which the weights are rounded.
  Format operands = Format::FP32;     ///< Of matrix products and convolutions.
  Format activations = Format::FP32;  ///< And their gradients.
  Format norm = Format::FP32;         ///< Batch norm's parameters and running statistics.
  Format optimizer = Format::FP32;
  LossScale loss_scale;

  bool operator==(const Recipe&) const = default;
};

struct Preset {
  Recipe recipe;
  std::string_view aliases;  ///< Separated by spaces.
  std::string_view description;
};

std::span<const Preset> all_presets();

/// By name or alias, in any case. Throws `InputError` if there is none.
const Recipe& find_recipe(std::string_view name);

/// `dynamic`, `none` or a positive number. Throws `InputError` for anything else.
LossScale parse_loss_scale(std::string_view text);
std::string to_text(const LossScale& scale);

}  // namespace mantissa
