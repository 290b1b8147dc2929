#include "core/cpu/activation.hpp"

#include <Eigen/Core>

namespace mantissa::cpu {
namespace {

template <Activation kind>
using Kind = std::integral_constant<Activation, kind>;

/// Lifts the choice out of the loop, so that the loop vectorises.
template <class Visit>
void with_activation(Activation kind, const Visit& visit) {
  switch (kind) {
    case Activation::Identity: visit(Kind<Activation::Identity>{}); break;
    case Activation::Relu: visit(Kind<Activation::Relu>{}); break;
    case Activation::LeakyRelu: visit(Kind<Activation::LeakyRelu>{}); break;
    case Activation::Tanh: visit(Kind<Activation::Tanh>{}); break;
  }
}

}  // namespace

template <class T>
void activate_run(Activation kind, const T* x, T* y, Index count) {
  with_activation(kind, [&]<Activation chosen>(Kind<chosen>) {
    if constexpr (chosen == Activation::Tanh) {
      using Values = Eigen::Array<T, Eigen::Dynamic, 1>;
      Eigen::Map<Values>(y, count) = Eigen::Map<const Values>(x, count).tanh();
    } else {
#pragma omp simd
      for (Index i = 0; i < count; ++i) y[i] = activate<chosen>(x[i]);
    }
  });
}

template <class T>
void activation_gradient_run(Activation kind, const T* y, const T* dy, T* dx, Index count) {
  with_activation(kind, [&]<Activation chosen>(Kind<chosen>) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) dx[i] = activation_gradient<chosen>(y[i], dy[i]);
  });
}

template void activate_run(Activation, const float*, float*, Index);
template void activate_run(Activation, const double*, double*, Index);
template void activation_gradient_run(Activation, const float*, const float*, float*, Index);
template void activation_gradient_run(Activation, const double*, const double*, double*, Index);

}  // namespace mantissa::cpu
