// Sums over a segment's pixels for each channel, in two stages and with no atomics, so that they
// repeat.
//
// A `Summand` has `sums`, the number of things summed; `accumulate(tiles, sums)`, which adds a
// thread's pixels; and `finish(place, totals)`, which is called once for each segment and channel.
// With one segment, `place` is the channel.
#pragma once

#include "cuda/kernels/channel_tiles.cuh"

namespace mantissa::cuda {

template <class T, int N, class Summand>
struct PartialSumsKernel {
  ChannelTiles<N> tiles;
  Summand summand;
  T* partials;  ///< (blocks, sums, channels), unless one block covers all of a segment.

  __device__ void operator()() const {
    constexpr int count = Summand::sums;
    std::array<Pack<T, N>, count> sums{};
    if (tiles.has_work()) summand.accumulate(tiles, sums);
    tiles.sum_rows(sums, [&](int channel, const std::array<T, count>& totals) {
      if (tiles.segment_blocks() == 1) {
        summand.finish(Index{blockIdx.x} * tiles.channels + channel,
                       pack_of<count>([&](int q) { return double{totals[q]}; }).values);
        return;
      }
      for_each_lane<count>([&](int q) {
        partials[(Index{blockIdx.x} * count + q) * tiles.channels + channel] = totals[q];
      });
    });
  }
};

/// A thread adds up one place's partial sums, or a warp if there are many.
template <class T, class Summand>
struct FinalSumsKernel {
  Summand summand;
  const T* partials;
  Index places;
  int blocks;  ///< Of one segment.
  int channels;
  int lanes = blocks > warp_threads / 2 ? warp_threads : 1;

  __device__ void operator()() const {
    constexpr int count = Summand::sums;
    const Index place = lanes == 1 ? thread_in_grid() : thread_in_grid() / warp_threads;
    if (place >= places) return;
    const auto lane = static_cast<int>(threadIdx.x) % lanes;
    const T* first = partials + place / channels * blocks * count * channels + place % channels;
    std::array<double, count> totals{};
    MANTISSA_UNROLL_BY_4
    for (Index block = lane; block < blocks; block += lanes) {
      for_each_lane<count>([&](int q) { totals[q] += first[(block * count + q) * channels]; });
    }
    if (lanes > 1) for_each_lane<count>([&](int q) { totals[q] = warp_sum(totals[q]); });
    if (lane == 0) summand.finish(place, totals);
  }
};

template <class T, int N, class Summand>
void add_channel_sums(Binding& binding, const ChannelTiles<N>& tiles, const Summand& summand) {
  // With so few pixels a thread, a second kernel would take longer than it saves.
  const bool is_small = tiles.pixels <= 16 * tiles.rows;
  const Grid grid = tiles.grid(4, is_small ? 1 : 4 * binding.multiprocessors());
  const auto blocks = static_cast<int>(grid.x / tiles.segments);
  T* partials = binding.take<T>(blocks == 1 ? 0 : grid.x * Summand::sums * tiles.channels);
  add_kernel(binding, grid, PartialSumsKernel<T, N, Summand>{tiles, summand, partials});
  if (blocks == 1) return;
  const FinalSumsKernel<T, Summand> last{summand, partials, tiles.segments * tiles.channels, blocks,
                                         tiles.channels};
  add_kernel(binding, {ceil_div(last.places * last.lanes, block_threads)}, last);
}

}  // namespace mantissa::cuda
