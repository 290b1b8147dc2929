// The second stage of a filter's gradient: it adds up the sums over each stretch of pixels.
#pragma once

#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {

/// A block adds up 32 values, each warp taking some of the stretches.
template <class S>
struct StretchSumKernel {
  using T = Wide<S>;
  static constexpr int warps = block_threads / warp_threads;

  const T* sums;
  S* gradient;
  Index count, stretches;

  Grid grid() const { return {ceil_div(count, warp_threads)}; }

  __device__ void operator()() const {
    __shared__ std::array<std::array<T, warp_threads>, warps> by_warp;
    const auto warp = static_cast<int>(threadIdx.x / warp_threads);
    const auto lane = static_cast<int>(threadIdx.x % warp_threads);
    const Index value = Index{blockIdx.x} * warp_threads + lane;
    T total = 0;
    if (value < count) {
      MANTISSA_UNROLL_BY_4
      for (Index stretch = warp; stretch < stretches; stretch += warps) {
        total += sums[stretch * count + value];
      }
    }
    by_warp[warp][lane] = total;
    __syncthreads();
    if (warp != 0 || value >= count) return;
    for (int other = 1; other < warps; ++other) total += by_warp[other][lane];
    store(gradient + value, Pack<T, 1>{total});
  }
};

}  // namespace mantissa::cuda
