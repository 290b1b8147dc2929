// How threads cover an NHWC tensor when each keeps the same few channels and walks over pixels.
#pragma once

#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {

/// On the host: `visit(Width<M>)` for the greatest M of N, N / 2 and so on down to `Min` that
/// divides `channels`.
template <int N, int Min = 1, class Visit>
void with_widest_pack(Index channels, const Visit& visit) {
  if constexpr (N > Min) {
    if (channels % N != 0) return with_widest_pack<N / 2, Min>(channels, visit);
  }
  visit(Width<N>{});
}

/// On the host: `visit(type, width)`.
template <class Visit>
void with_channel_packs(const Tensor& tensor, const Visit& visit) {
  with_floating(tensor.type, [&]<class S>(std::type_identity<S> stored) {
    with_widest_pack<full_width<S>>(tensor.shape.c, [&](auto width) { visit(stored, width); });
  });
}

constexpr int count_fused_activations() {
  int count = 0;
  for (std::size_t kind = 1; kind < activation_names.size(); ++kind)
    count += fuses_with_norm(static_cast<Activation>(kind)) ? 1 : 0;
  return count;
}

static_assert(count_fused_activations() == 3, "Each needs a line in with_fused_activation.");

/// Calls `visit(kind)` for an activation that `fuses_with_norm`, unless it is the identity.
template <class Visit>
__device__ void with_fused_activation(Activation activation, const Visit& visit) {
  if (activation == Activation::Relu) visit(ActivationKind<Activation::Relu>{});
  if (activation == Activation::LeakyRelu) visit(ActivationKind<Activation::LeakyRelu>{});
  if (activation == Activation::Silu) visit(ActivationKind<Activation::Silu>{});
}

/// Leaves the last rounding to the caller.
template <int N, class Lanes>
__device__ Lanes activated(Activation activation, Lanes values) {
  with_fused_activation(activation, [&]<Activation kind>(ActivationKind<kind>) {
    for_each_lane<N>([&](int i) { values[i] = activate<kind>(values[i]); });
  });
  return values;
}

/// Whether a block's pixels may come from the whole batch, or must be those of one image.
enum class Over : std::uint8_t { Batch, EachImage };

/// A block is `rows` pixels by `columns` packs of N channels. The grid's y runs over channels. Its
/// x runs over segments, which are the images or the one batch, and over the blocks that share one.
template <int N>
struct ChannelTiles {
  /// Narrow packs get more columns, so that a block still reads long runs of memory.
  static constexpr int max_columns = std::max(warp_threads, 128 / N);

  Index segments;
  Index pixels;  ///< Of one segment.
  int channels;
  /// Even, so that the last block of channels is not left nearly idle.
  int columns = static_cast<int>(even_tile(channels / N, max_columns, 2));
  int rows = block_threads / columns;

  explicit ChannelTiles(const Shape& shape, Over over = Over::Batch)
      : segments(over == Over::Batch ? 1 : shape.n),
        pixels(shape.pixels() / segments),
        channels(static_cast<int>(shape.c)) {}

  Index channel_blocks() const { return ceil_div(channels / N, columns); }

  /// A thread gets `min_pixels`, or more where the grid would exceed `max_blocks`.
  Grid grid(Index min_pixels, Index max_blocks) const {
    const Index sharing = std::clamp<Index>(max_blocks / (segments * channel_blocks()), 1,
                                            ceil_div(pixels, rows * min_pixels));
    return {segments * sharing, channel_blocks()};
  }

  __device__ int row() const { return static_cast<int>(threadIdx.x) / columns; }
  __device__ int block_channel() const { return static_cast<int>(blockIdx.y) * columns * N; }
  __device__ int channel() const {
    return block_channel() + static_cast<int>(threadIdx.x) % columns * N;
  }
  __device__ bool has_work() const { return row() < rows && channel() < channels; }
  __device__ unsigned segment_blocks() const { return gridDim.x / static_cast<unsigned>(segments); }
  __device__ Index segment() const { return blockIdx.x / segment_blocks(); }

  /// Calls `visit(pixel)` for each of this thread's pixels, which count from the tensor's first.
  template <class Visit>
  __device__ void for_each_pixel(const Visit& visit) const {
    const Index stride = pixel_stride();
    const Index end = end_pixel();
    for (Index pixel = first_pixel(); pixel < end; pixel += stride) visit(pixel);
  }

  /// Calls `use(element, fetch(element))` at this thread's place in each of its pixels. Several
  /// fetches go before the first use, since one at a time would leave the memory bus idle.
  template <class Fetch, class Use>
  __device__ void for_each_fetched(const Fetch& fetch, const Use& use) const {
    using Fetched = decltype(fetch(Index{}));
    constexpr int ahead = sizeof(Fetched) <= 4 ? 8 : 4;
    const Index stride = pixel_stride() * channels;
    const Index end = end_pixel() * channels;
    Index element = first_pixel() * channels + channel();
    for (; element + (ahead - 1) * stride < end; element += ahead * stride) {
      std::array<Fetched, ahead> fetched;
      for_each_lane<ahead>([&](int i) { fetched[i] = fetch(element + i * stride); });
      for_each_lane<ahead>([&](int i) { use(element + i * stride, fetched[i]); });
    }
    MANTISSA_KEEP_LOOP
    for (; element < end; element += stride) use(element, fetch(element));
  }

  /// Adds each of `sums` over the block's rows, and calls `emit(channel, totals)` once for each of
  /// its channels. Every thread of the block must call this, with a barrier between two calls.
  template <class T, std::size_t Q, class Emit>
  __device__ void sum_rows(const std::array<Pack<T, N>, Q>& sums, const Emit& emit) const {
    __shared__ std::array<std::array<Pack<T, N>, block_threads>, Q> all;
    for_each_lane<Q>([&](int q) { all[q][threadIdx.x] = sums[q]; });
    __syncthreads();
    const auto place = static_cast<int>(threadIdx.x);
    if (place >= columns * N || block_channel() + place >= channels) return;
    std::array<T, Q> totals{};
    MANTISSA_UNROLL_BY_4
    for (int each = 0; each < rows; ++each) {
      for_each_lane<Q>([&](int q) { totals[q] += all[q][each * columns + place / N][place % N]; });
    }
    emit(block_channel() + place, totals);
  }

 private:
  __device__ Index first_pixel() const {
    return segment() * pixels + Index{blockIdx.x % segment_blocks()} * rows + row();
  }
  __device__ Index end_pixel() const { return (segment() + 1) * pixels; }
  __device__ Index pixel_stride() const { return Index{segment_blocks()} * rows; }
};

/// For a kernel that reads and writes each value once.
template <int N>
Grid streaming_grid(const Binding& binding, const ChannelTiles<N>& tiles) {
  return tiles.grid(4, 16 * binding.multiprocessors());
}

}  // namespace mantissa::cuda
