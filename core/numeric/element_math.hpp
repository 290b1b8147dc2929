// The per-element math of layers and losses, for every back end to share.
#pragma once

#include <cmath>
#include <cstdint>

namespace mantissa {

enum class Activation : std::uint8_t { Identity, Relu, LeakyRelu, Tanh };

inline constexpr double leaky_slope = 0.2;

/// Comparisons are written so that NaN passes on, which a maximum instruction would not do.
template <Activation kind, class T>
inline T activate(T x) {
  if constexpr (kind == Activation::Relu) return x < 0 ? T{0} : x;
  if constexpr (kind == Activation::LeakyRelu) return x < 0 ? x * static_cast<T>(leaky_slope) : x;
  if constexpr (kind == Activation::Tanh) return std::tanh(x);
  return x;
}

/// Takes the activation's output, so its input need not be kept.
template <Activation kind, class T>
inline T activation_gradient(T y, T dy) {
  if constexpr (kind == Activation::Relu) return y <= 0 ? T{0} : dy;
  if constexpr (kind == Activation::LeakyRelu) return y > 0 ? dy : dy * static_cast<T>(leaky_slope);
  if constexpr (kind == Activation::Tanh) return dy * (1 - y * y);
  return dy;
}

/// Whether max-pooling takes `candidate`: the first maximum wins, and NaN beats any number.
template <class T>
inline bool replaces_maximum(T candidate, T best) {
  return candidate > best || std::isnan(candidate);
}

/// log(1 + e^x), without overflow.
template <class T>
inline T softplus(T x) {
  return (x < 0 ? T{0} : x) + std::log1p(std::exp(-std::abs(x)));
}

template <class T>
inline T sigmoid(T x) {
  const T small = std::exp(-std::abs(x));
  return (x < 0 ? small : T{1}) / (1 + small);
}

}  // namespace mantissa
