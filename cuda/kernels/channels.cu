// Batch norm.
#include "cuda/kernels/channel_sums.cuh"

namespace mantissa::cuda {
namespace {

/// Values are taken about one from the middle of the batch: about zero, the mean of squares less
/// the squared mean would cancel badly.
template <class S, int N>
struct Moments {
  using T = Wide<S>;
  static constexpr int sums = 2;

  const S* x;
  Index middle;  ///< Where that pixel starts.
  Values mean, variance;
  double pixels;

  __device__ static T centre_from(T value) { return std::isfinite(value) ? value : T{0}; }

  __device__ void accumulate(const ChannelTiles<N>& tiles, std::array<Pack<T, N>, 2>& out) const {
    Pack<T, N> centre = load<N>(x + middle + tiles.channel());
    for_each_lane<N>([&](int i) { centre[i] = centre_from(centre[i]); });
    tiles.for_each_fetched([&](Index at) { return load_stored<N>(x + at); },
                           [&](Index, const Pack<S, N>& stored) {
                             const auto values = widened<T>(stored);
                             for_each_lane<N>([&](int i) {
                               const T offset = values[i] - centre[i];
                               out[0][i] += offset;
                               out[1][i] += offset * offset;
                             });
                           });
  }

  __device__ void finish(Index channel, const std::array<double, 2>& totals) const {
    const double offset = totals[0] / pixels;
    const double spread = totals[1] / pixels - offset * offset;
    store_one(mean, channel, centre_from(load<1>(x + middle + channel)[0]) + offset);
    store_one(variance, channel, spread < 0 ? 0 : spread);
  }
};

struct NormValues {
  Values mean, variance, gamma, beta;
  Activation activation;
  double epsilon;

  NormValues(const Binding& binding, const op::NormTerms& terms)
      : mean(binding.values(terms.mean)),
        variance(binding.values(terms.variance)),
        gamma(binding.values(terms.gamma)),
        beta(binding.values(terms.beta)),
        activation(terms.activation),
        epsilon(terms.epsilon) {}

  template <class T>
  __device__ T inverse_deviation(T of_variance) const {
    return 1 / std::sqrt(of_variance + static_cast<T>(epsilon));
  }
};

/// One thread's channels of a batch norm.
template <class S, int N>
struct Normalizer {
  using T = Wide<S>;

  Pack<T, N> mean, scale, beta;
  Activation activation;

  __device__ Normalizer(const NormValues& terms, int channel)
      : mean(load<T, N>(terms.mean, channel)),
        scale(load<T, N>(terms.gamma, channel)),
        beta(load<T, N>(terms.beta, channel)),
        activation(terms.activation) {
    const auto variance = load<T, N>(terms.variance, channel);
    for_each_lane<N>([&](int i) { scale[i] *= terms.inverse_deviation(variance[i]); });
  }

  /// From before the activation.
  __device__ Pack<T, N> gradient(const Pack<T, N>& x, Pack<T, N> dy) const {
    const Pack<T, N> kept = normalized(x);
    with_fused_activation(activation, [&]<Activation kind>(ActivationKind<kind>) {
      for_each_lane<N>([&](int i) { dy[i] = activation_gradient<kind>(kept[i], dy[i]); });
      if constexpr (kind != Activation::Relu) dy = rounded<S>(dy);
    });
    return dy;
  }

  __device__ Pack<T, N> normalized(const Pack<T, N>& x) const {
    return rounded<S>(pack_of<N>([&](int i) { return (x[i] - mean[i]) * scale[i] + beta[i]; }));
  }
};

template <class S, int N>
struct NormalizeKernel {
  ChannelTiles<N> tiles;
  NormValues terms;
  const S* x;
  S* y;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const Normalizer<S, N> normalizer(terms, tiles.channel());
    tiles.for_each_fetched(
        [&](Index at) { return load_stored<N>(x + at); },
        [&](Index at, const Pack<S, N>& stored) {
          store(y + at,
                activated<N>(terms.activation, normalizer.normalized(widened<Wide<S>>(stored))));
        });
  }
};

/// The end of a residual block: batch norm, the sum and the activation in one pass.
template <class S, int N>
struct NormalizeSumKernel {
  ChannelTiles<N> tiles;
  NormValues terms;
  const S* x;
  const S* residual;
  S* y;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const Normalizer<S, N> normalizer(terms, tiles.channel());
    using Both = std::array<Pack<S, N>, 2>;
    tiles.for_each_fetched(
        [&](Index at) {
          return Both{load_stored<N>(x + at), load_stored<N>(residual + at)};
        },
        [&](Index at, const Both& stored) {
          const auto own = normalizer.normalized(widened<Wide<S>>(stored[0]));
          const auto added = widened<Wide<S>>(stored[1]);
          const auto sum = rounded<S>(pack_of<N>([&](int i) { return own[i] + added[i]; }));
          store(y + at, activated<N>(terms.activation, sum));
        });
  }
};

/// Both passes of the backward op. The first sums the gradient; the second takes out the part of
/// it that moving the mean and the variance would undo.
template <class S, int N>
struct NormGradient {
  using T = Wide<S>;
  static constexpr int sums = 2;

  NormValues terms;
  const S* x;
  const S* dy;
  Values dgamma, dbeta;
  T* shifts;
  T* slopes;
  T pixels;

  /// Calls `use(element, x less its mean, gradient from before the activation)`.
  template <class Use>
  __device__ void for_each(const ChannelTiles<N>& tiles, const Normalizer<S, N>& normalizer,
                           const Use& use) const {
    using Both = std::array<Pack<S, N>, 2>;
    tiles.for_each_fetched(
        [&](Index at) {
          return Both{load_stored<N>(x + at), load_stored<N>(dy + at)};
        },
        [&](Index at, const Both& stored) {
          const auto input = widened<T>(stored[0]);
          use(at, pack_of<N>([&](int i) { return input[i] - normalizer.mean[i]; }),
              normalizer.gradient(input, widened<T>(stored[1])));
        });
  }

  __device__ void accumulate(const ChannelTiles<N>& tiles, std::array<Pack<T, N>, 2>& out) const {
    for_each(tiles, {terms, tiles.channel()},
             [&](Index, const Pack<T, N>& centred, const Pack<T, N>& gradient) {
               for_each_lane<N>([&](int i) {
                 out[0][i] += gradient[i];
                 out[1][i] += gradient[i] * centred[i];
               });
             });
  }

  __device__ void finish(Index channel, const std::array<double, 2>& totals) const {
    const T inverse = terms.inverse_deviation(load_one<T>(terms.variance, channel));
    const auto plain = static_cast<T>(totals[0]);
    const T weighted = static_cast<T>(totals[1]) * inverse;
    shifts[channel] = plain / pixels;
    slopes[channel] = weighted * inverse / pixels;
    if (dgamma.data != nullptr) store_one(dgamma, channel, weighted);
    if (dbeta.data != nullptr) store_one(dbeta, channel, plain);
  }
};

template <class S, int N>
struct NormalizeBackwardKernel {
  using T = Wide<S>;

  ChannelTiles<N> tiles;
  NormGradient<S, N> sums;
  S* dx;

  __device__ void operator()() const {
    if (!tiles.has_work()) return;
    const Normalizer<S, N> normalizer(sums.terms, tiles.channel());
    const auto shift = load<N>(sums.shifts + tiles.channel());
    const auto slope = load<N>(sums.slopes + tiles.channel());
    sums.for_each(
        tiles, normalizer, [&](Index at, const Pack<T, N>& centred, const Pack<T, N>& gradient) {
          store(dx + at, pack_of<N>([&](int i) {
                  return (gradient[i] - shift[i] - centred[i] * slope[i]) * normalizer.scale[i];
                }));
        });
  }
};

template <class T>
struct TrackKernel {
  Values mean, variance, running_mean, running_variance;
  double* batches;
  Index channels;
  double count, momentum;

  __device__ void operator()() const {
    const Index channel = thread_in_grid();
    if (channel >= channels) return;
    const auto blend = [&](Values batch, Values running, double correction) {
      store_one(running, channel,
                static_cast<T>(tracked(load_one<T>(running, channel),
                                       correction * load_one<T>(batch, channel), momentum)));
    };
    blend(mean, running_mean, 1);
    blend(variance, running_variance, unbiased_factor(count));
    if (channel == 0) *batches += 1;
  }
};

}  // namespace

void bind(Binding& binding, const op::BatchStatistics& op) {
  const Shape& shape = binding[op.x].shape;
  const Index middle = ((shape.n / 2 * shape.h + shape.h / 2) * shape.w + shape.w / 2) * shape.c;
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    add_channel_sums<Wide<S>>(
        binding, ChannelTiles<N>(shape),
        Moments<S, N>{binding.data<S>(op.x), middle, binding.values(op.mean),
                      binding.values(op.variance), static_cast<double>(shape.pixels())});
  });
}

void bind(Binding& binding, const op::Normalize& op) {
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    const ChannelTiles<N> tiles(binding[op.x].shape);
    if (op.residual != no_tensor) {
      add_kernel(binding, streaming_grid(binding, tiles),
                 NormalizeSumKernel<S, N>{tiles,
                                          {binding, op.terms},
                                          binding.data<S>(op.x),
                                          binding.data<S>(op.residual),
                                          binding.data<S>(op.y)});
      return;
    }
    add_kernel(binding, streaming_grid(binding, tiles),
               NormalizeKernel<S, N>{
                   tiles, {binding, op.terms}, binding.data<S>(op.x), binding.data<S>(op.y)});
  });
}

void bind(Binding& binding, const op::NormalizeBackward& op) {
  with_channel_packs(binding[op.x], [&]<class S, int N>(std::type_identity<S>, Width<N>) {
    using T = Wide<S>;
    const ChannelTiles<N> tiles(binding[op.x].shape);
    const NormGradient<S, N> sums{{binding, op.terms},
                                  binding.data<S>(op.x),
                                  binding.data<S>(op.dy),
                                  binding.values(op.dgamma),
                                  binding.values(op.dbeta),
                                  binding.take<T>(tiles.channels),
                                  binding.take<T>(tiles.channels),
                                  static_cast<T>(tiles.pixels)};
    add_channel_sums<T>(binding, tiles, sums);
    add_kernel(binding, streaming_grid(binding, tiles),
               NormalizeBackwardKernel<S, N>{tiles, sums, binding.data<S>(op.dx)});
  });
}

void bind(Binding& binding, const op::TrackStatistics& op) {
  const Index channels = binding[op.mean].shape.c;
  with_wide(binding[op.mean].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, {ceil_div(channels, block_threads)},
               TrackKernel<T>{binding.values(op.mean), binding.values(op.variance),
                              binding.values(op.running_mean), binding.values(op.running_variance),
                              binding.data<double>(op.batches), channels,
                              static_cast<double>(op.count), op.momentum});
  });
}

}  // namespace mantissa::cuda
