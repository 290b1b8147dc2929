// A loss scale to and from text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/numeric/update_math.hpp"

namespace mantissa {

/// A positive number that FP32 can hold.
bool is_scale(double value);

/// Such a number, which may be written as `2^10`.
std::optional<double> parse_scale_value(std::string_view text);

/// `dynamic`, `dynamic:INITIAL[:INTERVAL]`, `none` or a positive number. Throws `InputError`.
LossScale parse_loss_scale(std::string_view text);
std::string to_text(const LossScale& scale);

}  // namespace mantissa
