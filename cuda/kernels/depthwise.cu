// Depthwise convolution with any window, and the mean over windows. A thread takes a pixel at a
// time.
#include "cuda/kernels/depthwise.cuh"

namespace mantissa::cuda {
namespace {

/// The output from the input, or the input's gradient from the output's. Either way a pixel
/// gathers, so no two threads write to one place.
template <class S, int N, bool Forward>
struct DepthwiseKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;  ///< Over the result.
  Sliding sliding;
  T factor;
  const S* from;
  const T* by_tap;
  S* to;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const int channel = tiles.channel();
    tiles.for_each_pixel([&](Index pixel) {
      Pack<T, N> sum{};
      sliding.for_each_tap<Forward>(pixel, [&](Index source, Index tap) {
        const auto values = load<N>(from + source * tiles.channels + channel);
        const auto weights = load<N>(by_tap + tap * tiles.channels + channel);
        for_each_lane<N>([&](int i) { sum[i] += values[i] * weights[i]; });
      });
      store(to + pixel * tiles.channels + channel,
            pack_of<N>([&](int i) { return sum[i] * factor; }));
    });
  }
};

/// A block sums a few neighbouring taps, a piece of a window's row, over one stretch of the
/// output's pixels. The grid's x is the stretch and the piece.
template <class S, int N>
struct TapSumsKernel {
  using T = Wide<S>;
  static constexpr int piece_taps = 5;

  ChannelTiles<N> tiles;  ///< Over the output.
  Sliding sliding;
  int row_pieces;
  const S* x;
  const S* dy;
  T* partials = nullptr;  ///< (stretches, channels, taps)

  __device__ void operator()() const {
    const int pieces = row_pieces * sliding.y.size;
    const Index stretch = blockIdx.x / pieces;
    const Index stride = Index{gridDim.x} / pieces * tiles.rows;
    const int window_row = static_cast<int>(blockIdx.x) % pieces / row_pieces;
    const int first = static_cast<int>(blockIdx.x) % row_pieces * piece_taps;
    const int channel = tiles.channel();
    std::array<Pack<T, N>, piece_taps> sums{};
    const Index end = tiles.has_work() ? tiles.pixels : 0;
    for (Index pixel = stretch * tiles.rows + tiles.row(); pixel < end; pixel += stride) {
      const Position at = sliding.output.position(pixel);
      const int row = sliding.y.start(at.y) + window_row * sliding.y.dilation.value;
      if (row < 0 || row >= sliding.input.height.value) continue;
      const auto gradient = load<N>(dy + pixel * tiles.channels + channel);
      for_each_lane<piece_taps>([&](int tap) {
        const int column = sliding.x.start(at.x) + (first + tap) * sliding.x.dilation.value;
        if (first + tap >= sliding.x.size || column < 0 || column >= sliding.input.width.value)
          return;
        const auto values =
            load<N>(x + sliding.input.pixel(at.image, row, column) * tiles.channels + channel);
        for_each_lane<N>([&](int i) { sums[tap][i] += values[i] * gradient[i]; });
      });
    }
    tiles.sum_rows(sums, [&](int summed, const std::array<T, piece_taps>& totals) {
      const Index row_start =
          ((stretch * tiles.channels + summed) * sliding.y.size + window_row) * sliding.x.size;
      for_each_lane<piece_taps>([&](int tap) {
        if (first + tap >= sliding.x.size) return;
        partials[row_start + first + tap] = totals[tap];
      });
    });
  }
};

template <class S, int N>
void bind_filter_gradient(Binding& binding, const op::Depthwise& op, const Sliding& sliding) {
  using Kernel = TapSumsKernel<S, N>;
  const ChannelTiles<N> tiles(binding[op.output].shape);
  const Index taps = op.window.taps();
  const Index row_pieces = ceil_div(op.window.x.size, Kernel::piece_taps);
  const Index pieces = row_pieces * op.window.y.size;
  const Grid grid = tiles.grid(4, ceil_div(4 * binding.multiprocessors(), pieces));
  auto* partials = binding.take<Wide<S>>(grid.x * taps * tiles.channels);
  add_kernel(binding, {grid.x * pieces, grid.y},
             Kernel{tiles, sliding, static_cast<int>(row_pieces), binding.data<S>(op.input),
                    binding.data<S>(op.output), partials});
  add_filter_sum<S>(binding, op, partials, grid.x);
}

template <class S, int N, bool Forward>
void bind_filtering(Binding& binding, const op::Depthwise& op, const Sliding& sliding) {
  using T = Wide<S>;
  const TensorId result = Forward ? op.output : op.input;
  const ChannelTiles<N> tiles(binding[result].shape);
  const Index taps = op.window.taps();
  const T* by_tap = add_taps<T>(binding, op);
  add_kernel(binding, tiles.grid(1, binding.max_blocks()),
             DepthwiseKernel<S, N, Forward>{
                 tiles, sliding, op.filter == no_tensor ? 1 / static_cast<T>(taps) : T{1},
                 binding.data<S>(Forward ? op.input : op.output), by_tap, binding.data<S>(result)});
}

}  // namespace

void bind(Binding& binding, const op::Depthwise& op) {
  if (bind_tiled(binding, op)) return;
  const Sliding sliding(binding[op.input].shape, binding[op.output].shape, op.window);
  with_channel_packs(binding[op.input], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    switch (op.result) {
      case op::ConvResult::Output: return bind_filtering<S, N, true>(binding, op, sliding);
      case op::ConvResult::Input: return bind_filtering<S, N, false>(binding, op, sliding);
      case op::ConvResult::Filter: return bind_filter_gradient<S, N>(binding, op, sliding);
    }
  });
}

}  // namespace mantissa::cuda
