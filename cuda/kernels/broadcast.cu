// Ops between a tensor and one pixel's worth of values for the batch or for each image: a bias,
// the mean over whole images, squeeze-excite's gate, and their gradients.
#include "cuda/kernels/channel_sums.cuh"

namespace mantissa::cuda {
namespace {

/// A gate multiplies and a bias adds. Were that chosen at run time, nvcc 12.6 would never finish
/// this file.
template <class S, int N, bool Gate>
struct BroadcastKernel {
  ChannelTiles<N> tiles;
  const S* x;
  const S* terms;
  S* y;
  Activation activation;  ///< After a bias.

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const auto term = load<N>(terms + tiles.segment() * tiles.channels + tiles.channel());
    tiles.for_each_fetched([&](Index at) { return load_stored<N>(x + at); },
                           [&](Index at, const Pack<S, N>& stored) {
                             const auto values = widened<Wide<S>>(stored);
                             auto result = pack_of<N>([&](int i) {
                               return Gate ? values[i] * term[i] : values[i] + term[i];
                             });
                             if constexpr (!Gate)
                               result = activated<N>(activation, rounded<S>(result));
                             store(y + at, result);
                           });
  }
};

/// Each channel's sum over a segment, divided by `divisor`.
template <class S, int N>
struct PlainSum {
  using T = Wide<S>;
  static constexpr int sums = 1;

  const S* x;
  Values sum;
  T divisor = 1;

  __device__ void accumulate(const ChannelTiles<N>& tiles, std::array<Pack<T, N>, 1>& out) const {
    tiles.for_each_fetched([&](Index at) { return load_stored<N>(x + at); },
                           [&](Index, const Pack<S, N>& stored) {
                             const auto values = widened<T>(stored);
                             for_each_lane<N>([&](int i) { out[0][i] += values[i]; });
                           });
  }

  __device__ void finish(Index place, const std::array<double, 1>& totals) const {
    store_one(sum, place, static_cast<T>(totals[0]) / divisor);
  }
};

template <class S, int N>
struct GateSum {
  using T = Wide<S>;
  static constexpr int sums = 1;

  const S* x;
  const S* dy;
  S* dgate;

  __device__ void accumulate(const ChannelTiles<N>& tiles, std::array<Pack<T, N>, 1>& out) const {
    using Both = std::array<Pack<S, N>, 2>;
    tiles.for_each_fetched(
        [&](Index at) {
          return Both{load_stored<N>(x + at), load_stored<N>(dy + at)};
        },
        [&](Index, const Both& stored) {
          const auto values = widened<T>(stored[0]);
          const auto gradient = widened<T>(stored[1]);
          for_each_lane<N>([&](int i) { out[0][i] += values[i] * gradient[i]; });
        });
  }

  __device__ void finish(Index place, const std::array<double, 1>& totals) const {
    store(dgate + place, Pack<T, 1>{static_cast<T>(totals[0])});
  }
};

template <class S, int N>
struct AveragePoolBackwardKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;
  const S* dy;
  S* dx;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const int channel = tiles.channel();
    Pack<T, N> share = load<N>(dy + tiles.segment() * tiles.channels + channel);
    for_each_lane<N>([&](int i) { share[i] /= static_cast<T>(tiles.pixels); });
    tiles.for_each_pixel([&](Index pixel) { store(dx + pixel * tiles.channels + channel, share); });
  }
};

template <bool Gate>
void bind_broadcast(Binding& binding, TensorId x, TensorId terms, TensorId y,
                    Activation activation = Activation::Identity) {
  with_channel_packs(binding[x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(binding[x].shape, Gate ? Over::EachImage : Over::Batch);
    add_kernel(binding, streaming_grid(binding, tiles),
               BroadcastKernel<S, N, Gate>{tiles, binding.data<S>(x), binding.data<S>(terms),
                                           binding.data<S>(y), activation});
  });
}

void bind_sum(Binding& binding, TensorId x, TensorId sum, Over over, Index divisor) {
  with_channel_packs(binding[x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    add_channel_sums<Wide<S>>(
        binding, ChannelTiles<N>(binding[x].shape, over),
        PlainSum<S, N>{binding.data<S>(x), binding.values(sum), static_cast<Wide<S>>(divisor)});
  });
}

}  // namespace

void bind(Binding& binding, const op::AddBias& op) {
  bind_broadcast<false>(binding, op.x, op.bias, op.y, op.activation);
}

void bind(Binding& binding, const op::ChannelSum& op) {
  bind_sum(binding, op.x, op.sum, Over::Batch, 1);
}

void bind(Binding& binding, const op::ScaleChannels& op) {
  bind_broadcast<true>(binding, op.x, op.gate, op.y);
}

void bind(Binding& binding, const op::GateGradient& op) {
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    add_channel_sums<Wide<S>>(
        binding, ChannelTiles<N>(binding[op.x].shape, Over::EachImage),
        GateSum<S, N>{binding.data<S>(op.x), binding.data<S>(op.dy), binding.data<S>(op.dgate)});
  });
}

void bind(Binding& binding, const op::AveragePool& op) {
  bind_sum(binding, op.x, op.y, Over::EachImage, binding[op.x].shape.with_batch(1).pixels());
}

void bind(Binding& binding, const op::AveragePoolBackward& op) {
  with_channel_packs(binding[op.dx], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(binding[op.dx].shape, Over::EachImage);
    add_kernel(
        binding, streaming_grid(binding, tiles),
        AveragePoolBackwardKernel<S, N>{tiles, binding.data<S>(op.dy), binding.data<S>(op.dx)});
  });
}

}  // namespace mantissa::cuda
