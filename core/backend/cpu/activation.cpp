#include "core/backend/cpu/activation.hpp"

#include "core/backend/cpu/row_math.hpp"

namespace mantissa::cpu {
namespace {

/// Those that follow from one exponential. The C library has no vector form of that.
template <class T>
constexpr bool takes_exponential(Activation kind) {
  return kind == Activation::Silu || kind == Activation::Sigmoid || kind == Activation::GeluTanh ||
         (kind == Activation::Gelu && std::is_same_v<T, float>);
}

template <Activation kind, class T, class Vector>
Vector exponent_of(Vector x) {
  if constexpr (kind == Activation::Gelu) return -x * x / 2;
  return -Eigen::internal::pabs(kind == Activation::GeluTanh ? gelu_tanh_logit<T>(x) : x);
}

/// The normal distribution's share below x, from exp(-x²/2). The polynomial is a minimax fit of the
/// tail divided by that, to a relative error of 2e-7 until the tail underflows.
inline float normal_share_from(float x, float power) {
  constexpr std::array coefficients{-0.0291134492F, 0.143810868F,   -0.255375534F,
                                    0.158778891F,   -0.0228312202F, 0.105386943F,
                                    0.119864419F,   0.139857382F,   0.139621675F};
  const float t = 1 / (1 + 0.35F * std::abs(x));
  float ratio = 0;
#pragma GCC unroll 9
  for (const float coefficient : coefficients) ratio = (ratio + coefficient) * t;
  const float tail = ratio * power;
  return x < 0 ? tail : 1 - tail;
}

/// The share of x that passes, or the sigmoid itself.
template <Activation kind, class T>
T share_from(T x, T power) {
  if constexpr (kind == Activation::Gelu) {
    return normal_share_from(x, power);
  } else {
    return (x < 0 ? power : T{1}) / (1 + power);
  }
}

/// Calls `use(i, x[i], its share, its exponential)`, which may overwrite x[i].
template <Activation kind, class T, class Use>
void for_each_share(const T* x, Index count, const Use& use) {
  alignas(64) std::array<T, 256> powers;
  for_each_piece({0, count}, std::ssize(powers), [&](Range piece) {
    const T* some = x + piece.begin;
    T* power = powers.data();
    const Index size = piece.size();
    map_vectors(some, power, size,
                [](auto values) { return exp_or_zero(exponent_of<kind, T>(values)); });
#pragma omp simd
    for (Index i = 0; i < size; ++i)
      use(piece.begin + i, some[i], share_from<kind>(some[i], power[i]), power[i]);
  });
}

}  // namespace

template <class T>
void activate_run(Activation kind, const T* x, T* y, Index count) {
  with_activation(kind, [&]<Activation chosen>(ActivationKind<chosen>) {
    if constexpr (chosen == Activation::Tanh && std::is_same_v<T, float>) {
      map_vectors(x, y, count, [](auto values) { return Eigen::internal::ptanh(values); });
    } else if constexpr (takes_exponential<T>(chosen)) {
      for_each_share<chosen>(x, count, [y](Index i, T value, T share, T /*power*/) {
        y[i] = chosen == Activation::Sigmoid ? share : value * share;
      });
    } else {
#pragma omp simd
      for (Index i = 0; i < count; ++i) y[i] = activate<chosen>(x[i]);
    }
  });
}

template <class T>
void activation_gradient_run(Activation kind, const T* kept, const T* dy, T* dx, Index count) {
  with_activation(kind, [&]<Activation chosen>(ActivationKind<chosen>) {
    if constexpr (takes_exponential<T>(chosen) && keeps_input(chosen)) {
      for_each_share<chosen>(kept, count, [dy, dx](Index i, T value, T share, T power) {
        dx[i] = dy[i] * (chosen == Activation::Silu   ? silu_slope(value, share)
                         : chosen == Activation::Gelu ? gelu_slope(value, share, power)
                                                      : gelu_tanh_slope(value, share));
      });
    } else {
#pragma omp simd
      for (Index i = 0; i < count; ++i) dx[i] = activation_gradient<chosen>(kept[i], dy[i]);
    }
  });
}

template void activate_run(Activation, const float*, float*, Index);
template void activate_run(Activation, const double*, double*, Index);
template void activation_gradient_run(Activation, const float*, const float*, float*, Index);
template void activation_gradient_run(Activation, const double*, const double*, double*, Index);

}  // namespace mantissa::cpu
