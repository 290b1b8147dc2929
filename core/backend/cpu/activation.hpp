// Activations over runs of values, for the ops that apply or fuse them.
#pragma once

#include "core/base/index.hpp"
#include "core/numeric/element_math.hpp"

namespace mantissa::cpu {

/// An output may be the same run as an input.
template <class T>
void activate_run(Activation kind, const T* x, T* y, Index count);

template <class T>
void activation_gradient_run(Activation kind, const T* kept, const T* dy, T* dx, Index count);

}  // namespace mantissa::cpu
