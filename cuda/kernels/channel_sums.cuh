// Sums over all pixels for each channel, in two stages and with no atomics, so that they repeat.
//
// A `Summand` has `sums`, the number of things summed; `accumulate(tiles, sums)`, which adds a
// thread's pixels; and `finish(channel, totals)`, which is called once for each channel.
#pragma once

#include "cuda/kernels/channel_tiles.cuh"

namespace mantissa::cuda {

template <class T, int N, class Summand>
struct PartialSumsKernel {
  ChannelTiles<N> tiles;
  Summand summand;
  T* partials;  ///< (blocks, sums, channels), unless one block covers all the pixels.

  __device__ void operator()() const {
    constexpr int count = Summand::sums;
    std::array<Pack<T, N>, count> sums{};
    if (tiles.has_work()) summand.accumulate(tiles, sums);
    tiles.sum_rows(sums, [&](int channel, const std::array<T, count>& totals) {
      if (gridDim.x == 1) {
        summand.finish(channel, pack_of<count>([&](int q) { return double{totals[q]}; }).values);
        return;
      }
      for_each_lane<count>([&](int q) {
        partials[(Index{blockIdx.x} * count + q) * tiles.channels + channel] = totals[q];
      });
    });
  }
};

/// A warp adds up one channel's partial sums.
template <class T, class Summand>
struct FinalSumsKernel {
  Summand summand;
  const T* partials;
  Index blocks;
  int channels;

  __device__ void operator()() const {
    constexpr int count = Summand::sums;
    const auto channel = static_cast<int>(thread_in_grid() / warp_threads);
    if (channel >= channels) return;
    const auto lane = static_cast<int>(threadIdx.x % warp_threads);
    std::array<double, count> totals{};
    MANTISSA_UNROLL_BY_4
    for (Index block = lane; block < blocks; block += warp_threads) {
      for_each_lane<count>(
          [&](int q) { totals[q] += partials[(block * count + q) * channels + channel]; });
    }
    for_each_lane<count>([&](int q) { totals[q] = warp_sum(totals[q]); });
    if (lane == 0) summand.finish(channel, totals);
  }
};

template <class T, int N, class Summand>
void add_channel_sums(Binding& binding, const ChannelTiles<N>& tiles, const Summand& summand) {
  Grid grid = tiles.grid(4, 4 * binding.multiprocessors());
  if (grid.x <= 4) grid.x = 1;  // A second kernel would take longer than the extra pixels do.
  T* partials = binding.take<T>(grid.x == 1 ? 0 : grid.x * Summand::sums * tiles.channels);
  add_kernel(binding, grid, PartialSumsKernel<T, N, Summand>{tiles, summand, partials});
  if (grid.x == 1) return;
  add_kernel(binding, {ceil_div(tiles.channels, block_threads / warp_threads)},
             FinalSumsKernel<T, Summand>{summand, partials, grid.x, tiles.channels});
}

}  // namespace mantissa::cuda
