#include "core/backend/cpu/activation.hpp"

#include <Eigen/Core>

#include <array>

namespace mantissa::cpu {
namespace {

template <class T>
using Values = Eigen::Array<T, Eigen::Dynamic, 1>;

template <class T>
auto mapped(const T* x, Index count) {
  return Eigen::Map<const Values<T>>(x, count);
}

template <class T>
void silu_gradient_run(const T* x, const T* dy, T* dx, Index count) {
  alignas(64) std::array<T, 256> sigmoids;
  for_each_piece({0, count}, std::ssize(sigmoids), [&](Range piece) {
    Eigen::Map<Values<T>>(sigmoids.data(), piece.size()) =
        1 / (1 + (-mapped(x + piece.begin, piece.size())).exp());
#pragma omp simd
    for (Index i = piece.begin; i < piece.end; ++i) {
      dx[i] = dy[i] * silu_slope(x[i], sigmoids[i - piece.begin]);
    }
  });
}

}  // namespace

// Eigen has vector forms of tanh and exp, and the C library does not.
template <class T>
void activate_run(Activation kind, const T* x, T* y, Index count) {
  with_activation(kind, [&]<Activation chosen>(ActivationKind<chosen>) {
    if constexpr (chosen == Activation::Tanh) {
      Eigen::Map<Values<T>>(y, count) = mapped(x, count).tanh();
    } else if constexpr (chosen == Activation::Silu) {
      Eigen::Map<Values<T>>(y, count) = mapped(x, count) / (1 + (-mapped(x, count)).exp());
    } else {
#pragma omp simd
      for (Index i = 0; i < count; ++i) y[i] = activate<chosen>(x[i]);
    }
  });
}

template <class T>
void activation_gradient_run(Activation kind, const T* kept, const T* dy, T* dx, Index count) {
  with_activation(kind, [&]<Activation chosen>(ActivationKind<chosen>) {
    if constexpr (chosen == Activation::Silu) {
      silu_gradient_run(kept, dy, dx, count);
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
