// Max-pooling and the average over whole images.
#include "cuda/kernels/channel_tiles.cuh"
#include "cuda/kernels/plane.cuh"

namespace mantissa::cuda {
namespace {

template <class S, int N>
struct MaxPoolKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;  ///< Over the output.
  Sliding sliding;
  const S* x;
  S* y;
  std::uint8_t* choice;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const int channel = tiles.channel();
    tiles.for_each_pixel([&](Index pixel) {
      const Position at = sliding.output.position(pixel);
      const int top = sliding.start(at.y);
      const int left = sliding.start(at.x);
      const int bottom = std::min(top + sliding.size, sliding.input.height.value);
      const int right = std::min(left + sliding.size, sliding.input.width.value);
      auto best = pack_of<N>([](int) { return -std::numeric_limits<T>::infinity(); });
      Pack<int, N> chosen{};
      for (int row = std::max(top, 0); row < bottom; ++row) {
        for (int column = std::max(left, 0); column < right; ++column) {
          const auto values =
              load<N>(x + sliding.input.pixel(at.image, row, column) * tiles.channels + channel);
          const int tap = (row - top) * sliding.size + column - left;
          for_each_lane<N>([&](int i) {
            const bool better = replaces_maximum(values[i], best[i]);
            best[i] = better ? values[i] : best[i];
            chosen[i] = better ? tap : chosen[i];
          });
        }
      }
      store(y + pixel * tiles.channels + channel, best);
      store(choice + pixel * tiles.channels + channel, chosen);
    });
  }
};

/// Each input pixel gathers from the windows over it, so no two threads write to one place.
template <class S, int N>
struct MaxPoolBackwardKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;  ///< Over the input.
  Sliding sliding;
  const std::uint8_t* choice;
  const S* dy;
  S* dx;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const int channel = tiles.channel();
    tiles.for_each_pixel([&](Index pixel) {
      const Position at = sliding.input.position(pixel);
      const int last_row = sliding.last_over(at.y, sliding.output.height);
      const int last_column = sliding.last_over(at.x, sliding.output.width);
      Pack<T, N> sum{};
      for (int row = sliding.first_over(at.y); row <= last_row; ++row) {
        for (int column = sliding.first_over(at.x); column <= last_column; ++column) {
          const Index from = sliding.output.pixel(at.image, row, column) * tiles.channels + channel;
          const auto chosen = load_stored<N>(choice + from);
          const auto gradient = load<N>(dy + from);
          const int tap = (at.y - sliding.start(row)) * sliding.size + at.x - sliding.start(column);
          for_each_lane<N>([&](int i) { sum[i] += chosen[i] == tap ? gradient[i] : T{0}; });
        }
      }
      store(dx + pixel * tiles.channels + channel, sum);
    });
  }
};

/// The grid's x is the image.
template <class S, int N>
struct AveragePoolKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;  ///< Over one image.
  const S* x;
  S* y;

  __device__ void operator()() const {
    std::array<Pack<T, N>, 1> sum{};
    const Index image = blockIdx.x;
    if (tiles.has_work()) {
      MANTISSA_UNROLL_BY_4
      for (Index pixel = tiles.row(); pixel < tiles.pixels; pixel += tiles.rows) {
        const auto values =
            load<N>(x + (image * tiles.pixels + pixel) * tiles.channels + tiles.channel());
        for_each_lane<N>([&](int i) { sum[0][i] += values[i]; });
      }
    }
    tiles.sum_rows(sum, [&](int channel, const std::array<T, 1>& total) {
      store(y + image * tiles.channels + channel,
            Pack<T, 1>{total[0] / static_cast<T>(tiles.pixels)});
    });
  }
};

template <class S, int N>
struct AveragePoolBackwardKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;  ///< Over one image.
  const S* dy;
  S* dx;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const Index image = blockIdx.x;
    Pack<T, N> share = load<N>(dy + image * tiles.channels + tiles.channel());
    for_each_lane<N>([&](int i) { share[i] /= static_cast<T>(tiles.pixels); });
    for (Index pixel = tiles.row(); pixel < tiles.pixels; pixel += tiles.rows) {
      store(dx + (image * tiles.pixels + pixel) * tiles.channels + tiles.channel(), share);
    }
  }
};

template <int N>
Grid pooling_grid(const Binding& binding, const ChannelTiles<N>& tiles) {
  return tiles.grid(1, binding.most_blocks());
}

}  // namespace

void bind(Binding& binding, const op::MaxPool& op) {
  const Sliding sliding(binding[op.x].shape, binding[op.y].shape, op.window);
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(binding[op.y].shape);
    add_kernel(binding, pooling_grid(binding, tiles),
               MaxPoolKernel<S, N>{tiles, sliding, binding.data<S>(op.x), binding.data<S>(op.y),
                                   binding.data<std::uint8_t>(op.choice)});
  });
}

void bind(Binding& binding, const op::MaxPoolBackward& op) {
  const Sliding sliding(binding[op.dx].shape, binding[op.dy].shape, op.window);
  with_channel_packs(binding[op.dx], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(binding[op.dx].shape);
    add_kernel(binding, pooling_grid(binding, tiles),
               MaxPoolBackwardKernel<S, N>{tiles, sliding, binding.data<std::uint8_t>(op.choice),
                                           binding.data<S>(op.dy), binding.data<S>(op.dx)});
  });
}

void bind(Binding& binding, const op::AveragePool& op) {
  const Shape& shape = binding[op.x].shape;
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(shape.with_batch(1));
    add_kernel(binding, {shape.n, tiles.channel_blocks()},
               AveragePoolKernel<S, N>{tiles, binding.data<S>(op.x), binding.data<S>(op.y)});
  });
}

void bind(Binding& binding, const op::AveragePoolBackward& op) {
  const Shape& shape = binding[op.dx].shape;
  with_channel_packs(binding[op.dx], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(shape.with_batch(1));
    add_kernel(
        binding, {shape.n, tiles.channel_blocks()},
        AveragePoolBackwardKernel<S, N>{tiles, binding.data<S>(op.dy), binding.data<S>(op.dx)});
  });
}

}  // namespace mantissa::cuda
