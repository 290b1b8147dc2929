// Whole-number formulas in model files, such as `min(2^i, 8) * width`.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

using Variables = std::map<std::string, Index, std::less<>>;

/// Division rounds down, and a comparison gives 0 or 1. Throws `InputError`, with a clause that
/// names the fault, and never overflows.
Index evaluate(std::string_view formula, const Variables& variables);

}  // namespace mantissa
