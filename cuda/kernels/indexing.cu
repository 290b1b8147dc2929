// Ops that fetch rows by number: embeddings, resampling along an axis, and shifted images.
#include "cuda/kernels/strided.cuh"

namespace mantissa::cuda {
namespace {

template <class T>
struct ResampleKernel {
  Values x, y;
  const double* starts;
  Index count, from;
  WideDivisor to, inner;

  __device__ void operator()() const {
    const double* pairs = starts + to.value + 1;
    for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
      const Index line = inner.quotient(i);
      const Index outer = to.quotient(line);
      const Index row = line - outer * to.value;
      const Index first = outer * from * inner.value + i - line * inner.value;
      T sum = 0;
      for (auto pair = static_cast<Index>(starts[row]); pair < static_cast<Index>(starts[row + 1]);
           ++pair)
        sum += static_cast<T>(pairs[2 * pair + 1]) *
               load_any<T, 1>(x, first + static_cast<Index>(pairs[2 * pair]) * inner.value)[0];
      store_any(y, i, Pack<T, 1>{sum});
    }
  }
};

struct AugmentKernel {
  op::Augment op;
  const StepClock* clock;
  Plane plane;
  Index pixels, pixel_bytes;
  const std::byte* x;
  std::byte* y;

  __device__ void operator()() const {
    for (Index pixel = thread_in_grid(); pixel < pixels; pixel += threads_in_grid()) {
      const Position at = plane.position(pixel);
      const op::Augment::Move move = op.move_of(static_cast<Index>(clock->step), at.image);
      const int row = at.y + static_cast<int>(move.down);
      const int column =
          (move.is_flipped ? plane.width.value - 1 - at.x : at.x) + static_cast<int>(move.across);
      const bool is_inside = plane.contains(row, column);
      for (Index byte = 0; byte < pixel_bytes; ++byte)
        y[pixel * pixel_bytes + byte] =
            is_inside ? x[plane.pixel(at.image, row, column) * pixel_bytes + byte] : std::byte{};
    }
  }
};

template <class T>
struct EmbedKernel {
  Values table, y;
  const std::int32_t* indices;
  Index entries, count;
  WideDivisor width;

  __device__ void operator()() const {
    for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
      const Index token = width.quotient(i);
      const Index index = indices[token];
      store_one(y, i,
                index >= 0 && index < entries
                    ? load_one<T>(table, i + (index - token) * width.value)
                    : std::numeric_limits<T>::quiet_NaN());
    }
  }
};

/// A warp takes some columns of one row of the table, and adds up that row's tokens in their order.
/// So there are no atomics, whose order would change the bits.
template <class T>
struct EmbedBackwardKernel {
  static constexpr int lane_columns = 8;
  static constexpr int columns = lane_columns * warp_threads;

  const std::int32_t* indices;
  Values dy, dtable;
  Index tokens, entries, width, padding_row;

  __device__ void operator()() const {
    const Index row = thread_in_grid() / warp_threads;
    if (row >= entries) return;
    const Index lane = threadIdx.x % warp_threads;
    const auto for_each_column = [&](const auto& visit) {
      for_each_lane<lane_columns>([&](int i) {
        const Index column = Index{blockIdx.y} * columns + Index{i} * warp_threads + lane;
        if (column < width) visit(i, column);
      });
    };
    Pack<T, lane_columns> sums{};
    for (Index first = 0; first < tokens && row != padding_row; first += warp_threads) {
      unsigned found =
          __ballot_sync(0xffff'ffff, first + lane < tokens && indices[first + lane] == row);
      for (Index token = first; found != 0; found >>= 1, ++token) {
        if ((found & 1) != 0)
          for_each_column(
              [&](int i, Index column) { sums[i] += load_one<T>(dy, token * width + column); });
      }
    }
    for_each_column([&](int i, Index column) { store_one(dtable, row * width + column, sums[i]); });
  }
};

}  // namespace

void bind(Binding& binding, const op::Resample& op) {
  const Index count = op.outer * op.to * op.inner;
  with_wide(binding[op.y].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, grid_for(binding, count),
               ResampleKernel<T>{binding.values(op.x), binding.values(op.y),
                                 binding.data<double>(op.table), count, op.from, WideDivisor(op.to),
                                 WideDivisor(op.inner)});
  });
}

void bind(Binding& binding, const op::Augment& op) {
  const Tensor& x = binding[op.x];
  add_kernel(binding, grid_for(binding, x.shape.pixels()),
             AugmentKernel{op, binding.data<StepClock>(op.clock), Plane(x.shape), x.shape.pixels(),
                           x.shape.c * size_of(x.type), binding.data<std::byte>(op.x),
                           binding.data<std::byte>(op.y)});
}

void bind(Binding& binding, const op::Embed& op) {
  const Shape& table = binding[op.table].shape;
  const Index count = binding[op.y].shape.elements();
  with_wide(binding[op.y].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, grid_for(binding, count),
               EmbedKernel<T>{binding.values(op.table), binding.values(op.y),
                              binding.data<std::int32_t>(op.indices), table.pixels(), count,
                              WideDivisor(table.c)});
  });
}

void bind(Binding& binding, const op::EmbedBackward& op) {
  const Shape& table = binding[op.dtable].shape;
  with_wide(binding[op.dtable].type, [&]<class T>(std::type_identity<T>) {
    using Kernel = EmbedBackwardKernel<T>;
    add_kernel(binding,
               {ceil_div(table.pixels(), block_threads / warp_threads),
                ceil_div(table.c, Kernel::columns)},
               Kernel{binding.data<std::int32_t>(op.indices), binding.values(op.dy),
                      binding.values(op.dtable), binding[op.indices].shape.elements(),
                      table.pixels(), table.c, op.padding_row});
  });
}

}  // namespace mantissa::cuda
