// The per-element math of layers and losses, for every back end to share.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/numeric/portable.hpp"

namespace mantissa {

enum class Activation : std::uint8_t { Identity, Relu, LeakyRelu, Tanh };

inline constexpr double leaky_slope = 0.2;

/// Comparisons are written so that NaN passes on, which a maximum instruction would not do.
template <Activation kind, class T>
MANTISSA_SHARED inline T activate(T x) {
  if constexpr (kind == Activation::Relu) return x < 0 ? T{0} : x;
  if constexpr (kind == Activation::LeakyRelu) return x < 0 ? x * static_cast<T>(leaky_slope) : x;
  if constexpr (kind == Activation::Tanh) return std::tanh(x);
  return x;
}

/// Takes the activation's output, so its input need not be kept.
template <Activation kind, class T>
MANTISSA_SHARED inline T activation_gradient(T y, T dy) {
  if constexpr (kind == Activation::Relu) return y <= 0 ? T{0} : dy;
  if constexpr (kind == Activation::LeakyRelu) return y > 0 ? dy : dy * static_cast<T>(leaky_slope);
  if constexpr (kind == Activation::Tanh) return dy * (1 - y * y);
  return dy;
}

template <class T>
MANTISSA_SHARED inline T activate(Activation kind, T x) {
  switch (kind) {
    case Activation::Identity: break;
    case Activation::Relu: return activate<Activation::Relu>(x);
    case Activation::LeakyRelu: return activate<Activation::LeakyRelu>(x);
    case Activation::Tanh: return activate<Activation::Tanh>(x);
  }
  return x;
}

template <class T>
MANTISSA_SHARED inline T activation_gradient(Activation kind, T y, T dy) {
  switch (kind) {
    case Activation::Identity: break;
    case Activation::Relu: return activation_gradient<Activation::Relu>(y, dy);
    case Activation::LeakyRelu: return activation_gradient<Activation::LeakyRelu>(y, dy);
    case Activation::Tanh: return activation_gradient<Activation::Tanh>(y, dy);
  }
  return dy;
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
MANTISSA_SHARED inline T sigmoid(T x) {
  const T small = std::exp(-std::abs(x));
  return (x < 0 ? small : T{1}) / (1 + small);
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

/// `real` is what the logit should say.
template <class T>
MANTISSA_SHARED inline LossTerm<T> logistic(T logit, bool real) {
  const T sign = real ? T{-1} : T{1};
  return {softplus(sign * logit), sign * sigmoid(sign * logit)};
}

}  // namespace mantissa
