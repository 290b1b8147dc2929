// The formulas of model and lesson files, such as `min(2^i, 8) * width`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

using Variables = std::map<std::string, Index, std::less<>>;

/// Division rounds down, and a comparison gives 0 or 1. Throws `InputError`, with a clause that
/// names the fault, and never overflows.
Index evaluate(std::string_view formula, const Variables& variables);

/// Gives the value of a name, or throws `InputError` with a clause.
using Lookup = std::function<double(std::string_view)>;

/// The same in real numbers, with names in braces. With NaN, no comparison holds.
double evaluate_real(std::string_view formula, const Lookup& lookup);

}  // namespace mantissa
