// Max-pooling.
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
      auto best = pack_of<N>([](int) { return -std::numeric_limits<T>::infinity(); });
      Pack<int, N> chosen{};
      sliding.for_each_tap<true>(pixel, [&](Index source, int tap) {
        const auto values = load<N>(x + source * tiles.channels + channel);
        for_each_lane<N>([&](int i) {
          const bool better = replaces_maximum(values[i], best[i]);
          best[i] = better ? values[i] : best[i];
          chosen[i] = better ? tap : chosen[i];
        });
      });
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
      Pack<T, N> sum{};
      sliding.for_each_tap<false>(pixel, [&](Index source, int tap) {
        const auto chosen = load_stored<N>(choice + source * tiles.channels + channel);
        const auto gradient = load<N>(dy + source * tiles.channels + channel);
        for_each_lane<N>([&](int i) { sum[i] += chosen[i] == tap ? gradient[i] : T{0}; });
      });
      store(dx + pixel * tiles.channels + channel, sum);
    });
  }
};

template <int N>
Grid pooling_grid(const Binding& binding, const ChannelTiles<N>& tiles) {
  return tiles.grid(1, binding.max_blocks());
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

}  // namespace mantissa::cuda
