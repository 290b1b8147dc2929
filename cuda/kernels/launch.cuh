// A kernel is a value with a `__device__` call operator. This is the one place that launches them.
#pragma once

#include "cuda/kernels/kernels.hpp"

// Lets a kernel index its arguments without each thread copying them. It needs Volta.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define MANTISSA_GRID_CONSTANT
#else
#define MANTISSA_GRID_CONSTANT __grid_constant__
#endif

namespace mantissa::cuda {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;

struct Grid {
  Index x = 1;
  Index y = 1;
};

/// How many blocks must fit on a multiprocessor, which limits their registers. Zero for no limit.
template <class Kernel>
inline constexpr int min_blocks = 0;

template <class Kernel>
requires(Kernel::min_blocks > 0) inline constexpr int min_blocks<Kernel> = Kernel::min_blocks;

template <class Kernel>
__global__ void __launch_bounds__(block_threads, min_blocks<Kernel>)
    run_kernel(const MANTISSA_GRID_CONSTANT Kernel kernel) {
  kernel();
}

template <class Kernel>
void launch(Grid grid, Kernel kernel, cudaStream_t stream) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4096);
  void* arguments = &kernel;
  check(cudaLaunchKernel(run_kernel<Kernel>,
                         dim3(static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y)),
                         dim3(block_threads), &arguments, 0, stream),
        "starting a kernel");
}

template <class Kernel>
void add_kernel(Binding& binding, Grid grid, const Kernel& kernel) {
  binding.add([=](cudaStream_t stream) { launch(grid, kernel, stream); });
}

/// For a loop over `items` in strides of the grid: enough blocks to keep the GPU busy.
inline Grid grid_for(const Binding& binding, Index items) {
  return {std::clamp<Index>(ceil_div(items, block_threads), 1, binding.max_blocks())};
}

__device__ inline Index thread_in_grid() {
  return Index{blockIdx.x} * block_threads + threadIdx.x;
}

__device__ inline Index threads_in_grid() {
  return Index{gridDim.x} * block_threads;
}

/// Every thread of the warp must call this, and all get the result.
template <class T, class Combine>
__device__ T warp_reduce(T value, const Combine& combine) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffff'ffff, value, distance));
  }
  return value;
}

template <class T>
__device__ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

/// Every thread of the block must call this, once in a kernel, and all get the result.
template <class T, class Combine>
__device__ T block_reduce(T value, const Combine& combine) {
  __shared__ std::array<T, block_threads / warp_threads> by_warp;
  value = warp_reduce(value, combine);
  if (threadIdx.x % warp_threads == 0) by_warp[threadIdx.x / warp_threads] = value;
  __syncthreads();
  value = by_warp[0];
  for (std::size_t warp = 1; warp < by_warp.size(); ++warp) value = combine(value, by_warp[warp]);
  return value;
}

__device__ inline double block_sum(double value) {
  return block_reduce(value, [](double a, double b) { return a + b; });
}

/// The same, for an array that the whole block adds up.
__device__ inline double block_sum(const double* values, Index count) {
  double sum = 0;
  for (Index i = threadIdx.x; i < count; i += block_threads) sum += values[i];
  return block_sum(sum);
}

}  // namespace mantissa::cuda
