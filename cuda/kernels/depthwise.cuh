// What the two sets of depthwise kernels share.
#pragma once

#include "cuda/kernels/channel_tiles.cuh"
#include "cuda/kernels/plane.cuh"
#include "cuda/kernels/stretch_sum.cuh"

namespace mantissa::cuda {

/// Widens the filter and lays it out tap by tap, so that its channels lie as a pixel's do.
template <class T>
struct TapsKernel {
  Values filter;  ///< Null for a mean.
  T* by_tap;
  Index taps, channels;

  __device__ void operator()() const {
    const Index i = thread_in_grid();
    if (i >= taps * channels) return;
    by_tap[i] =
        filter.data == nullptr ? 1 : load_one<T>(filter, i % channels * taps + i / channels);
  }
};

template <class T>
const T* add_taps(Binding& binding, const op::Depthwise& op) {
  const Index taps = op.window.taps();
  const Index channels = binding[op.input].shape.c;
  T* by_tap = binding.take<T>(taps * channels);
  add_kernel(binding, {ceil_div(taps * channels, block_threads)},
             TapsKernel<T>{binding.values(op.filter), by_tap, taps, channels});
  return by_tap;
}

/// `partials` holds a filter's gradient for each of the stretches.
template <class S>
void add_filter_sum(Binding& binding, const op::Depthwise& op, const Wide<S>* partials,
                    Index stretches) {
  const StretchSumKernel<S> kernel{partials, binding.data<S>(op.filter),
                                   binding[op.filter].shape.elements(), stretches};
  add_kernel(binding, kernel.grid(), kernel);
}

}  // namespace mantissa::cuda
