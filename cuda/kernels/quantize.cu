// Rounding to FP8 and to custom formats, within a wider type.
#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {
namespace {

constexpr int quantize_width = 8;

__device__ float block_maximum(float value) {
  return block_reduce(value, [](float a, float b) { return a < b ? b : a; });
}

struct GreatestKernel {
  Values x;
  Index count;
  float* by_block;

  __device__ void operator()() const {
    float greatest = 0;
    for_each_pack<quantize_width>(
        {0, count}, thread_in_grid(), threads_in_grid(), [&]<int N>(Index first, Width<N>) {
          const auto values = load<float, N>(x, first);
          for_each_lane<N>(
              [&](int i) { greatest = std::max(greatest, finite_magnitude(values[i])); });
        });
    greatest = block_maximum(greatest);
    if (threadIdx.x == 0) by_block[blockIdx.x] = greatest;
  }
};

struct QuantizeKernel {
  Values x, y;
  Index count;
  Rounder rounder;
  const float* greatest_by_block;  ///< Null for no scaling.

  __device__ void operator()() const {
    float scale = 1;
    if (greatest_by_block != nullptr) {
      float greatest = 0;
      for (unsigned block = threadIdx.x; block < gridDim.x; block += block_threads) {
        greatest = std::max(greatest, greatest_by_block[block]);
      }
      scale = rounder.scale_for(block_maximum(greatest));
    }
    const float inverse = 1 / scale;
    for_each_pack<quantize_width>(
        {0, count}, thread_in_grid(), threads_in_grid(), [&]<int N>(Index first, Width<N>) {
          const auto values = load<float, N>(x, first);
          store(y, first,
                pack_of<N>([&](int i) { return rounder.nearest(values[i] * scale) * inverse; }));
        });
  }
};

}  // namespace

void bind(Binding& binding, const op::Quantize& op) {
  const Index count = binding[op.x].shape.elements();
  // Few blocks, since each one reads what all have found.
  const Grid grid{
      std::min(grid_for(binding, count / quantize_width).x, 8 * binding.multiprocessors())};
  float* greatest = op.scaled ? binding.take<float>(grid.x) : nullptr;
  if (op.scaled) add_kernel(binding, grid, GreatestKernel{binding.values(op.x), count, greatest});
  add_kernel(binding, grid,
             QuantizeKernel{binding.values(op.x), binding.values(op.y), count,
                            Rounder(info(op.format)), greatest});
}

}  // namespace mantissa::cuda
