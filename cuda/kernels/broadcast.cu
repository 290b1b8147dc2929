// Ops that apply one pixel's worth of values to many pixels: a bias, and squeeze-excite's gate.
#include "cuda/kernels/channel_tiles.cuh"
#include "cuda/kernels/plane.cuh"

namespace mantissa::cuda {
namespace {

/// A gate multiplies, and differs from image to image. Were that chosen at run time, nvcc 12.6
/// would never finish this file.
template <class S, int N, bool Gate>
struct BroadcastKernel {
  ChannelTiles<N> tiles;
  Plane plane;
  const S* x;
  const S* terms;
  S* y;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const int channel = tiles.channel();
    tiles.for_each_pixel([&](Index pixel) {
      const Index image = Gate ? plane.position(pixel).image : 0;
      const auto term = load<N>(terms + image * tiles.channels + channel);
      const auto values = load<N>(x + pixel * tiles.channels + channel);
      store(y + pixel * tiles.channels + channel,
            pack_of<N>([&](int i) { return Gate ? values[i] * term[i] : values[i] + term[i]; }));
    });
  }
};

/// The grid's x is the image.
template <class S, int N>
struct GateGradientKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;  ///< Over one image.
  const S* x;
  const S* dy;
  S* dgate;

  __device__ void operator()() const {
    std::array<Pack<T, N>, 1> sum{};
    const Index image = blockIdx.x;
    if (tiles.has_work()) {
      MANTISSA_UNROLL_BY_4
      for (Index pixel = tiles.row(); pixel < tiles.pixels; pixel += tiles.rows) {
        const Index at = (image * tiles.pixels + pixel) * tiles.channels + tiles.channel();
        const auto values = load<N>(x + at);
        const auto gradient = load<N>(dy + at);
        for_each_lane<N>([&](int i) { sum[0][i] += values[i] * gradient[i]; });
      }
    }
    tiles.sum_rows(sum, [&](int channel, const std::array<T, 1>& total) {
      store(dgate + image * tiles.channels + channel, Pack<T, 1>{total[0]});
    });
  }
};

template <bool Gate>
void bind_broadcast(Binding& binding, TensorId x, TensorId terms, TensorId y) {
  const Shape& shape = binding[x].shape;
  with_channel_packs(binding[x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(shape);
    add_kernel(binding, tiles.grid(1, binding.most_blocks()),
               BroadcastKernel<S, N, Gate>{tiles, Plane(shape), binding.data<S>(x),
                                           binding.data<S>(terms), binding.data<S>(y)});
  });
}

}  // namespace

void bind(Binding& binding, const op::AddBias& op) {
  bind_broadcast<false>(binding, op.x, op.bias, op.y);
}

void bind(Binding& binding, const op::ScaleChannels& op) {
  bind_broadcast<true>(binding, op.x, op.gate, op.y);
}

void bind(Binding& binding, const op::GateGradient& op) {
  const Shape& shape = binding[op.x].shape;
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(shape.with_batch(1));
    add_kernel(binding, {shape.n, tiles.channel_blocks()},
               GateGradientKernel<S, N>{tiles, binding.data<S>(op.x), binding.data<S>(op.dy),
                                        binding.data<S>(op.dgate)});
  });
}

}  // namespace mantissa::cuda
