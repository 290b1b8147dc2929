// The per-element math of layers and losses, for every back end to share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <type_traits>

#include "core/numeric/portable.hpp"

namespace mantissa {

enum class Activation : std::uint8_t {
  Identity,
  Relu,
  LeakyRelu,
  Silu,
  Tanh,
  Sigmoid,
  Relu6,
  Gelu,
  Elu,
  GeluTanh,
  Hardswish,
  Hardsigmoid
};

/// As model files name them.
inline constexpr auto activation_names = std::to_array<std::string_view>(
    {"identity", "relu", "leaky_relu", "silu", "tanh", "sigmoid", "relu6", "gelu", "elu",
     "gelu_tanh", "hardswish", "hardsigmoid"});

constexpr std::string_view to_text(Activation kind) {
  return activation_names.at(static_cast<std::size_t>(kind));
}

inline constexpr double leaky_slope = 0.2;

template <Activation kind>
using ActivationKind = std::integral_constant<Activation, kind>;

/// Lifts the choice out of a loop.
template <class Visit>
MANTISSA_SHARED inline auto with_activation(Activation kind, const Visit& visit) {
  switch (kind) {
    case Activation::Identity: break;
    case Activation::Relu: return visit(ActivationKind<Activation::Relu>{});
    case Activation::LeakyRelu: return visit(ActivationKind<Activation::LeakyRelu>{});
    case Activation::Silu: return visit(ActivationKind<Activation::Silu>{});
    case Activation::Tanh: return visit(ActivationKind<Activation::Tanh>{});
    case Activation::Sigmoid: return visit(ActivationKind<Activation::Sigmoid>{});
    case Activation::Relu6: return visit(ActivationKind<Activation::Relu6>{});
    case Activation::Gelu: return visit(ActivationKind<Activation::Gelu>{});
    case Activation::Elu: return visit(ActivationKind<Activation::Elu>{});
    case Activation::GeluTanh: return visit(ActivationKind<Activation::GeluTanh>{});
    case Activation::Hardswish: return visit(ActivationKind<Activation::Hardswish>{});
    case Activation::Hardsigmoid: return visit(ActivationKind<Activation::Hardsigmoid>{});
  }
  return visit(ActivationKind<Activation::Identity>{});
}

/// It passes a value on or drops it, so nothing that it gives needs rounding.
MANTISSA_SHARED constexpr bool only_selects(Activation kind) {
  return kind == Activation::Identity || kind == Activation::Relu;
}

/// Whether batch norm's ops can apply it.
MANTISSA_SHARED constexpr bool fuses_with_norm(Activation kind) {
  return only_selects(kind) || kind == Activation::LeakyRelu || kind == Activation::Silu;
}

/// The gradient of any other follows from its output, so that its input need not be kept.
MANTISSA_SHARED constexpr bool keeps_input(Activation kind) {
  return kind == Activation::Silu || kind >= Activation::Gelu;
}

/// Whether its gradient is the same for a kept 1 as for any value that `counts_as_positive`, and
/// for a kept 0 as for any other.
constexpr bool needs_only_sign(Activation kind) {
  return kind == Activation::Relu || kind == Activation::LeakyRelu;
}

/// The two differ for NaN, as in PyTorch.
MANTISSA_SHARED constexpr bool counts_as_positive(Activation kind, float kept) {
  return kind == Activation::Relu ? !(kept <= 0) : kept > 0;
}

template <class T>
MANTISSA_SHARED inline T sigmoid(T x) {
  const T small = std::exp(-std::abs(x));
  return (x < 0 ? small : T{1}) / (1 + small);
}

/// The standard normal distribution's share below x.
template <class T>
MANTISSA_SHARED inline T normal_share(T x) {
  return std::erfc(x * static_cast<T>(-std::numbers::sqrt2 / 2)) / 2;
}

/// GELU's tanh form is x sigmoid(x (linear + cubic x²)).
inline constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double gelu_cubic = 0.044715 * gelu_linear;

/// `x` is a T, or a vector of them.
template <class T, class Values>
MANTISSA_SHARED inline Values gelu_tanh_logit(Values x) {
  return x * (static_cast<T>(gelu_linear) + static_cast<T>(gelu_cubic) * x * x);
}

template <class T>
MANTISSA_SHARED inline T sign_of(T x) {
  return static_cast<T>(x > 0) - static_cast<T>(x < 0);
}

/// Comparisons are written so that NaN passes on, which a maximum instruction would not do.
template <Activation kind, class T>
MANTISSA_SHARED inline T activate(T x) {
  if constexpr (kind == Activation::Relu)
    return x < 0 ? T{0} : x;
  else if constexpr (kind == Activation::LeakyRelu)
    return x < 0 ? x * static_cast<T>(leaky_slope) : x;
  else if constexpr (kind == Activation::Silu)
    return x * sigmoid(x);
  else if constexpr (kind == Activation::Tanh)
    return std::tanh(x);
  else if constexpr (kind == Activation::Sigmoid)
    return sigmoid(x);
  else if constexpr (kind == Activation::Relu6)
    return x > 6 ? T{6} : activate<Activation::Relu>(x);
  else if constexpr (kind == Activation::Gelu)
    return x * normal_share(x);
  else if constexpr (kind == Activation::Elu)
    return x < 0 ? std::expm1(x) : x;
  else if constexpr (kind == Activation::GeluTanh)
    return x * sigmoid(gelu_tanh_logit<T>(x));
  else if constexpr (kind == Activation::Hardswish)
    return x * activate<Activation::Relu6>(x + 3) / 6;
  else if constexpr (kind == Activation::Hardsigmoid)
    return activate<Activation::Relu6>(x + 3) / 6;
  else {
    static_assert(kind == Activation::Identity, "Every activation needs a formula.");
    return x;
  }
}

template <class T>
MANTISSA_SHARED inline T silu_slope(T x, T its_sigmoid) {
  return its_sigmoid * (1 + x * (1 - its_sigmoid));
}

/// `bell` is exp(-x²/2).
template <class T>
MANTISSA_SHARED inline T gelu_slope(T x, T its_normal_share, T bell) {
  constexpr auto peak = static_cast<T>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return its_normal_share + x * peak * bell;
}

template <class T>
MANTISSA_SHARED inline T gelu_tanh_slope(T x, T share) {
  const T logit_slope = static_cast<T>(gelu_linear) + static_cast<T>(3 * gelu_cubic) * x * x;
  return share * (1 + x * (1 - share) * logit_slope);
}

template <class T>
MANTISSA_SHARED inline T hardswish_gradient(T x, T dy) {
  return x <= -3 ? T{0} : dy * (x >= 3 ? T{1} : x / 3 + T{0.5});
}

/// `kept` is the activation's input or its output: see `keeps_input`.
template <Activation kind, class T>
MANTISSA_SHARED inline T activation_gradient(T kept, T dy) {
  if constexpr (kind == Activation::Relu)
    return kept <= 0 ? T{0} : dy;
  else if constexpr (kind == Activation::LeakyRelu)
    return kept > 0 ? dy : dy * static_cast<T>(leaky_slope);
  else if constexpr (kind == Activation::Silu)
    return dy * silu_slope(kept, sigmoid(kept));
  else if constexpr (kind == Activation::Tanh)
    return dy * (1 - kept * kept);
  else if constexpr (kind == Activation::Sigmoid)
    return dy * kept * (1 - kept);
  else if constexpr (kind == Activation::Relu6)
    return kept <= 0 || kept >= 6 ? T{0} : dy;
  else if constexpr (kind == Activation::Gelu)
    return dy * gelu_slope(kept, normal_share(kept), std::exp(-kept * kept / 2));
  else if constexpr (kind == Activation::Elu)
    return kept <= 0 ? dy * std::exp(kept) : dy;
  else if constexpr (kind == Activation::GeluTanh)
    return dy * gelu_tanh_slope(kept, sigmoid(gelu_tanh_logit<T>(kept)));
  else if constexpr (kind == Activation::Hardswish)
    return hardswish_gradient(kept, dy);
  else if constexpr (kind == Activation::Hardsigmoid)
    return kept <= -3 || kept >= 3 ? T{0} : dy / 6;
  else {
    static_assert(kind == Activation::Identity, "Every activation needs a gradient.");
    return dy;
  }
}

/// A running statistic after one more batch.
MANTISSA_SHARED inline double tracked(double old, double batch, double momentum) {
  return (1 - momentum) * old + momentum * batch;
}

/// The running variance is the unbiased one, as in PyTorch.
MANTISSA_SHARED inline double unbiased_factor(double count) {
  return count / (count - 1);
}

/// Whether max-pooling takes `candidate`: the first maximum wins, and NaN beats any number.
template <class T>
MANTISSA_SHARED inline bool replaces_maximum(T candidate, T best) {
  return candidate > best || std::isnan(candidate);
}

/// log(1 + e^x), without overflow.
template <class T>
MANTISSA_SHARED inline T softplus(T x) {
  return (x < 0 ? T{0} : x) + std::log1p(std::exp(-std::abs(x)));
}

template <class T>
struct LossTerm {
  T loss, gradient;
};

template <class T>
MANTISSA_SHARED inline LossTerm<T> squared_error(T value, T target) {
  const T error = value - target;
  return {error * error, 2 * error};
}

template <class T>
MANTISSA_SHARED inline LossTerm<T> absolute_error(T value, T target) {
  const T error = value - target;
  return {std::abs(error), std::isnan(error) ? error : sign_of(error)};
}

/// `target` is a probability.
template <class T>
MANTISSA_SHARED inline LossTerm<T> binary_cross_entropy(T logit, T target) {
  return {softplus(logit) - logit * target, sigmoid(logit) - target};
}

/// `real` is what the logit should say.
template <class T>
MANTISSA_SHARED inline LossTerm<T> logistic(T logit, bool real) {
  const T sign = real ? T{-1} : T{1};
  return {softplus(sign * logit), sign * sigmoid(sign * logit)};
}

/// `Real` and `Fake` are the logistic loss against all ones and all zeros; they take no target.
enum class LossKind : std::uint8_t {
  CrossEntropy,
  BinaryCrossEntropy,
  SquaredError,
  AbsoluteError,
  Real,
  Fake
};

/// For any loss but cross-entropy, which needs a whole row.
template <class T>
MANTISSA_SHARED inline LossTerm<T> loss_term(LossKind kind, T value, T target) {
  if (kind == LossKind::SquaredError) return squared_error(value, target);
  if (kind == LossKind::AbsoluteError) return absolute_error(value, target);
  if (kind == LossKind::BinaryCrossEntropy) return binary_cross_entropy(value, target);
  return logistic(value, kind == LossKind::Real);
}

/// Cross-entropy leaves out the rows with this label, as PyTorch's `ignore_index` does.
inline constexpr int ignored_label = -100;

}  // namespace mantissa
