// How threads cover an NHWC tensor when each keeps the same few channels and walks over pixels.
#pragma once

#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {

/// On the host: `visit(type, width)`, with full packs if they divide the channels.
template <class Visit>
void with_channel_packs(const Tensor& tensor, const Visit& visit) {
  with_floating(tensor.type, [&]<class S>(std::type_identity<S> stored) {
    if (tensor.shape.c % full_width<S> == 0) {
      visit(stored, Width<full_width<S>>{});
    } else {
      visit(stored, Width<1>{});
    }
  });
}

/// A block is `rows` pixels by `columns` packs of N channels. The grid's x runs over pixels and
/// its y over channels.
template <int N>
struct ChannelTiles {
  Index pixels;
  int channels;
  int columns = static_cast<int>(std::min<Index>(channels / N, Index{warp_threads}));
  int rows = block_threads / columns;

  explicit ChannelTiles(const Shape& shape)
      : pixels(shape.pixels()), channels(static_cast<int>(shape.c)) {}

  Index channel_blocks() const { return ceil_div(channels / N, columns); }

  /// A thread gets `least_pixels`, or more once the card has `most_blocks`.
  Grid grid(Index least_pixels, Index most_blocks) const {
    return {
        std::min(ceil_div(pixels, rows * least_pixels), ceil_div(most_blocks, channel_blocks())),
        channel_blocks()};
  }

  __device__ int row() const { return static_cast<int>(threadIdx.x) / columns; }
  __device__ int block_channel() const { return static_cast<int>(blockIdx.y) * columns * N; }
  __device__ int channel() const {
    return block_channel() + static_cast<int>(threadIdx.x) % columns * N;
  }
  __device__ bool has_work() const { return row() < rows && channel() < channels; }

  /// Calls `visit(pixel)` for each of this thread's pixels.
  template <class Visit>
  __device__ void for_each_pixel(const Visit& visit) const {
    for (Index pixel = first_pixel(); pixel < pixels; pixel += pixel_stride()) visit(pixel);
  }

  /// Calls `use(element, fetch(element))` at this thread's place in each of its pixels. Several
  /// fetches go before the first use, since one at a time would leave the memory bus idle.
  template <class Fetch, class Use>
  __device__ void for_each_fetched(const Fetch& fetch, const Use& use) const {
    constexpr int ahead = 4;
    const Index stride = pixel_stride() * channels;
    const Index end = pixels * channels;
    Index element = first_pixel() * channels + channel();
    for (; element + (ahead - 1) * stride < end; element += ahead * stride) {
      std::array<decltype(fetch(element)), ahead> fetched;
      for_each_lane<ahead>([&](int i) { fetched[i] = fetch(element + i * stride); });
      for_each_lane<ahead>([&](int i) { use(element + i * stride, fetched[i]); });
    }
    for (; element < end; element += stride) use(element, fetch(element));
  }

  /// Adds each of `sums` over the block's rows, and calls `emit(channel, totals)` once for each of
  /// its channels. Every thread of the block must call this, once in a kernel.
  template <class T, std::size_t Q, class Emit>
  __device__ void sum_rows(const std::array<Pack<T, N>, Q>& sums, const Emit& emit) const {
    __shared__ std::array<std::array<Pack<T, N>, block_threads>, Q> all;
    for_each_lane<Q>([&](int q) { all[q][threadIdx.x] = sums[q]; });
    __syncthreads();
    const auto place = static_cast<int>(threadIdx.x);
    if (place >= columns * N || block_channel() + place >= channels) return;
    std::array<T, Q> totals{};
    for (int each = 0; each < rows; ++each) {
      for_each_lane<Q>([&](int q) { totals[q] += all[q][each * columns + place / N][place % N]; });
    }
    emit(block_channel() + place, totals);
  }

 private:
  __device__ Index first_pixel() const { return Index{blockIdx.x} * rows + row(); }
  __device__ Index pixel_stride() const { return Index{gridDim.x} * rows; }
};

}  // namespace mantissa::cuda
