// The functions of the general element-wise op, and their gradients, for every back end to share.
#pragma once

#include <limits>

#include "core/numeric/element_math.hpp"

namespace mantissa {

/// Each takes up to three operands: a, b and c. A comparison gives 0 or 1.
enum class Function : std::uint8_t {
  Copy,
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  Maximum,
  Minimum,
  Less,
  LessOrEqual,
  Equal,
  NotEqual,
  Where,  ///< b where a holds, and c elsewhere.
  Clamp,  ///< a, between b and c.
  Exp,
  Log,
  Sin,
  Cos,
  Abs,
  Erf,
  Softplus,
  LeakyRelu,  ///< With the slope b.
  Elu         ///< With the alpha b.
};

struct FunctionInfo {
  std::string_view name;
  /// For each operand, the operands that its gradient reads, or "-" if it has no gradient.
  std::array<std::string_view, 3> gradient_reads;
};

inline constexpr auto function_table =
    std::to_array<FunctionInfo>({{"copy", {"", "-", "-"}},       {"add", {"", "", "-"}},
                                 {"sub", {"", "", "-"}},         {"mul", {"b", "a", "-"}},
                                 {"div", {"b", "ab", "-"}},      {"pow", {"ab", "ab", "-"}},
                                 {"maximum", {"ab", "ab", "-"}}, {"minimum", {"ab", "ab", "-"}},
                                 {"lt", {"-", "-", "-"}},        {"le", {"-", "-", "-"}},
                                 {"eq", {"-", "-", "-"}},        {"ne", {"-", "-", "-"}},
                                 {"where", {"-", "a", "a"}},     {"clamp", {"abc", "-", "-"}},
                                 {"exp", {"a", "-", "-"}},       {"log", {"a", "-", "-"}},
                                 {"sin", {"a", "-", "-"}},       {"cos", {"a", "-", "-"}},
                                 {"abs", {"a", "-", "-"}},       {"erf", {"a", "-", "-"}},
                                 {"softplus", {"a", "-", "-"}},  {"leaky_relu", {"ab", "ab", "-"}},
                                 {"elu", {"ab", "-", "-"}}});

constexpr const FunctionInfo& info(Function function) {
  return function_table.at(static_cast<std::size_t>(function));
}

constexpr bool compares(Function function) {
  return function >= Function::Less && function <= Function::NotEqual;
}

/// The usual exponents need no logarithm.
template <class T>
MANTISSA_SHARED inline T power(T base, T exponent) {
  if (exponent == 1) return base;
  if (exponent == 2) return base * base;
  if (exponent == 3) return base * base * base;
  if (exponent == T{0.5}) return std::sqrt(base);
  if (exponent == T{-0.5}) return 1 / std::sqrt(base);
  return std::pow(base, exponent);
}

/// NaN passes on through all but the comparisons.
template <class T>
MANTISSA_SHARED inline T function_value(Function function, T a, T b, T c) {
  switch (function) {
    case Function::Copy: break;
    case Function::Add: return a + b;
    case Function::Subtract: return a - b;
    case Function::Multiply: return a * b;
    case Function::Divide: return a / b;
    case Function::Power: return power(a, b);
    case Function::Maximum: return replaces_maximum(b, a) ? b : a;
    case Function::Minimum: return replaces_maximum(-b, -a) ? b : a;
    case Function::Less: return static_cast<T>(a < b);
    case Function::LessOrEqual: return static_cast<T>(a <= b);
    case Function::Equal: return static_cast<T>(a == b);
    case Function::NotEqual: return static_cast<T>(a != b);
    case Function::Where: return a != 0 ? b : c;
    case Function::Clamp: return a < b ? b : std::min(a, c);
    case Function::Exp: return std::exp(a);
    case Function::Log: return std::log(a);
    case Function::Sin: return std::sin(a);
    case Function::Cos: return std::cos(a);
    case Function::Abs: return std::abs(a);
    case Function::Erf: return std::erf(a);
    case Function::Softplus: return softplus(a);
    case Function::LeakyRelu: return a > 0 ? a : a * b;
    case Function::Elu: return a > 0 ? a : b * std::expm1(a);
  }
  return a;
}

/// As in PyTorch, a tie shares the gradient.
template <class T>
MANTISSA_SHARED inline T winner_gradient(T own, T other, T dy) {
  if (own == other) return dy / 2;
  return own > other ? dy : T{0};
}

/// The gradient of the first operand.
template <class T>
MANTISSA_SHARED inline T first_gradient(Function function, T a, T b, T c, T dy) {
  switch (function) {
    case Function::Multiply: return dy * b;
    case Function::Divide: return dy / b;
    case Function::Power: return b == 0 ? T{0} : dy * b * power(a, b - 1);
    case Function::Maximum: return winner_gradient(a, b, dy);
    case Function::Minimum: return winner_gradient(-a, -b, dy);
    case Function::Clamp: return a >= b && a <= c ? dy : T{0};
    case Function::Exp: return dy * std::exp(a);
    case Function::Log: return dy / a;
    case Function::Sin: return dy * std::cos(a);
    case Function::Cos: return -dy * std::sin(a);
    case Function::Abs: return dy * sign_of(a);
    case Function::Erf: return dy * static_cast<T>(2 * std::numbers::inv_sqrtpi) * std::exp(-a * a);
    case Function::Softplus: return dy * sigmoid(a);
    case Function::LeakyRelu: return a > 0 ? dy : dy * b;
    case Function::Elu: return a > 0 ? dy : dy * b * std::exp(a);
    default: return dy;
  }
}

/// For an operand that has a gradient.
template <class T>
MANTISSA_SHARED inline T function_gradient(Function function, int operand, T a, T b, T c, T dy) {
  if (operand == 0) return first_gradient(function, a, b, c, dy);
  switch (function) {
    case Function::Subtract: return -dy;
    case Function::Multiply: return dy * a;
    case Function::Divide: return -dy * (a / b) / b;
    case Function::Power: return a == 0 && b >= 0 ? T{0} : dy * power(a, b) * std::log(a);
    case Function::Maximum: return winner_gradient(b, a, dy);
    case Function::Minimum: return winner_gradient(-b, -a, dy);
    case Function::Where: return (a != 0) == (operand == 1) ? dy : T{0};
    case Function::LeakyRelu: return a > 0 ? T{0} : dy * a;
    default: return dy;
  }
}

}  // namespace mantissa
