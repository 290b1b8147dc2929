// Activations over runs of values, for the ops that apply or fuse them.
#pragma once

#include "core/backend/cpu/view.hpp"
#include "core/numeric/element_math.hpp"

namespace mantissa::cpu {

/// An output may be the same run as an input.
template <class T>
void activate_run(Activation kind, const T* x, T* y, Index count);

template <class T>
void activation_gradient_run(Activation kind, const T* kept, const T* dy, T* dx, Index count);

/// For a fused op: what the activation's own op would make of `values` once they are stored like
/// `storage`. It leaves the last rounding to the caller.
template <class T>
void round_and_activate(Activation kind, View<T> storage, T* values, Index count) {
  // Whether ReLU comes before rounding or after it makes no difference.
  if (!only_selects(kind)) storage.round(values, count);
  if (kind != Activation::Identity) activate_run(kind, values, values, count);
}

}  // namespace mantissa::cpu
