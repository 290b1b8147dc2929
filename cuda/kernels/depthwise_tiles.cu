// Depthwise convolution with the usual windows: 3 or 5 pixels, at a stride of 1 or 2. A thread
// takes a small tile of pixels, so that each value that it loads serves several of them.
#include "cuda/kernels/depthwise.cuh"

namespace mantissa::cuda {
namespace {

constexpr int tile_rows = 2;
constexpr int tile_columns = 4;

template <int N>
using Tile = std::array<std::array<Pack<float, N>, tile_columns>, tile_rows>;

template <int N, int Size>
using Filter = std::array<std::array<Pack<float, N>, Size>, Size>;

/// A pack as it lies in registers. As 16-bit values, each would be moved once more than it must.
template <class S, int N>
using Words = std::conditional_t<is_narrow<S>, Pack<std::uint32_t, N / 2>, Pack<S, N>>;

template <int N, class S>
__device__ Words<S, N> load_words(const S* first) {
  return *reinterpret_cast<const Words<S, N>*>(first);
}

template <class S, int N>
__device__ Pack<float, N> from_words(const Words<S, N>& words) {
  if constexpr (!is_narrow<S>) {
    return widened<float>(words);
  } else {
    return widened<float>(pack_of<N>([&](int i) {
      S value;
      value.bits = static_cast<std::uint16_t>(words[i / 2] >> (i % 2 * 16));
      return value;
    }));
  }
}

/// Relates a tile to the patch of the other tensor that its windows cover. Forward, the tile is of
/// the output. Backward it is of the input, and starts where a window does.
template <int Size, int Stride, bool Forward>
struct Tiling {
  static_assert(tile_rows % Stride == 0 && tile_columns % Stride == 0);
  /// Backward, so many earlier windows reach into a tile.
  static constexpr int earlier = (Size - 1) / Stride;

  static constexpr int patch_extent(int tile) {
    return Forward ? (tile - 1) * Stride + Size : (tile - 1) / Stride + earlier + 1;
  }

  /// The row or column of the window that joins one of the tile to one of the patch, if any does.
  static constexpr int tap(int in_tile, int in_patch) {
    return Forward ? in_patch - in_tile * Stride : in_tile - (in_patch - earlier) * Stride;
  }

  /// Whether this pixel of the tile is the first that `for_each_pair` gives with each of its taps.
  static constexpr bool is_first_use(int row, int column) {
    return std::max(row, column) < (Forward ? 1 : Stride);
  }

  static constexpr int shift_for(Index padding) {
    return Forward ? 0 : static_cast<int>(padding % Stride);
  }

  /// With a pixel for each tile.
  static Shape tiles_of(const Shape& tiled, Index padding) {
    return {tiled.n, ceil_div(tiled.h + shift_for(padding), tile_rows),
            ceil_div(tiled.w + shift_for(padding), tile_columns), tiled.c};
  }

  Plane tiles, tiled, other;
  int padding, channels;

  Tiling(const Binding& binding, const op::Depthwise& op)
      : tiles(tiles_of(binding[Forward ? op.output : op.input].shape, op.window.x.padding)),
        tiled(binding[Forward ? op.output : op.input].shape),
        other(binding[Forward ? op.input : op.output].shape),
        padding(static_cast<int>(op.window.x.padding)),
        channels(static_cast<int>(binding[op.input].shape.c)) {}

  /// Calls `visit(row, column, address)` for each pixel of the tile that lies in its image.
  template <class S, class Visit>
  __device__ void for_each_in_tile(const Position& tile, int channel, S* tensor,
                                   const Visit& visit) const {
    const int top = tile.y * tile_rows - shift_for(padding);
    const int left = tile.x * tile_columns - shift_for(padding);
    for_each_lane<tile_rows>([&](int row) {
      S* row_start = tensor + tiled.pixel(tile.image, top + row, left) * channels + channel;
      for_each_lane<tile_columns>([&](int column) {
        if (tiled.contains(top + row, left + column))
          visit(row, column, row_start + column * channels);
      });
    });
  }

  /// Loads each pixel of the patch once, as zeros outside the image, and calls
  /// `visit(values, row, column, tap's row, tap's column)` for each pixel of the tile that it
  /// meets.
  template <int N, class S, class Visit>
  __device__ void for_each_pair(const Position& tile, int channel, const S* from,
                                const Visit& visit) const {
    constexpr int patch_columns = patch_extent(tile_columns);
    const int top = patch_start(tile.y * tile_rows);
    const int left = patch_start(tile.x * tile_columns);
    const S* row_start = from + other.pixel(tile.image, top, left) * channels + channel;
    for_each_lane<patch_extent(tile_rows)>([&](int y) {
      std::array<Words<S, N>, patch_columns> line{};
      for_each_lane<patch_columns>([&](int x) {
        if (other.contains(top + y, left + x)) line[x] = load_words<N>(row_start + x * channels);
      });
      row_start += Index{other.width.value} * channels;
      for_each_lane<tile_rows>([&](int row) {
        if (tap(row, y) < 0 || tap(row, y) >= Size) return;
        for_each_lane<patch_columns>([&](int x) {
          const Pack<float, N> values = from_words<S, N>(line[x]);
          for_each_lane<tile_columns>([&](int column) {
            if (tap(column, x) >= 0 && tap(column, x) < Size)
              visit(values, row, column, tap(row, y), tap(column, x));
          });
        });
      });
    });
  }

 private:
  __device__ int patch_start(int place) const {
    return Forward ? place * Stride - padding : place / Stride + padding / Stride - earlier;
  }
};

/// The output from the input, or the input's gradient from the output's. A thread has one tile:
/// in a loop over several, the compiler would keep every offset in a register, and spill.
template <class S, int N, int Size, int Stride, bool Forward>
struct TiledDepthwiseKernel {
  static constexpr int min_blocks = 2;

  ChannelTiles<N> work;  ///< Its pixels are the tiles.
  Tiling<Size, Stride, Forward> tiling;
  const S* from;
  const float* by_tap;
  S* to;

  __device__ void operator()() const {
    const Index number = Index{blockIdx.x} * work.rows + work.row();
    if (!work.has_work() || number >= work.pixels) return;
    const int channel = work.channel();
    const Position tile = tiling.tiles.position(number);
    Tile<N> sums{};
    Filter<N, Size> weights{};
    tiling.template for_each_pair<N>(
        tile, channel, from,
        [&](const Pack<float, N>& values, int row, int column, int tap_y, int tap_x) {
          Pack<float, N>& weight = weights[tap_y][tap_x];
          if (tiling.is_first_use(row, column))
            weight = load<N>(by_tap + channel + (tap_y * Size + tap_x) * work.channels);
          for_each_lane<N>([&](int i) { sums[row][column][i] += values[i] * weight[i]; });
        });
    tiling.for_each_in_tile(tile, channel, to,
                            [&](int row, int column, S* at) { store(at, sums[row][column]); });
  }
};

/// A block sums the whole filter's gradient over its tiles of the output.
template <class S, int N, int Size, int Stride>
struct TiledTapSumsKernel {
  static constexpr int min_blocks = 2;

  ChannelTiles<N> work;
  Tiling<Size, Stride, true> tiling;
  const S* x;
  const S* dy;
  float* partials;  ///< (blocks, channels, taps)

  __device__ void operator()() const {
    Filter<N, Size> sums{};
    if (work.has_work()) work.for_each_pixel([&](Index number) { add_tile(number, sums); });
    for_each_lane<Size>([&](int tap_y) {
      work.sum_rows(sums[tap_y], [&](int channel, const std::array<float, Size>& totals) {
        const Index first = ((Index{blockIdx.x} * work.channels + channel) * Size + tap_y) * Size;
        for_each_lane<Size>([&](int tap_x) { partials[first + tap_x] = totals[tap_x]; });
      });
      __syncthreads();
    });
  }

 private:
  __device__ void add_tile(Index number, Filter<N, Size>& sums) const {
    const Position tile = tiling.tiles.position(number);
    Tile<N> gradients{};
    tiling.for_each_in_tile(tile, work.channel(), dy, [&](int row, int column, const S* at) {
      gradients[row][column] = from_words<S, N>(load_words<N>(at));
    });
    tiling.template for_each_pair<N>(
        tile, work.channel(), x,
        [&](const Pack<float, N>& values, int row, int column, int tap_y, int tap_x) {
          for_each_lane<N>(
              [&](int i) { sums[tap_y][tap_x][i] += values[i] * gradients[row][column][i]; });
        });
  }
};

template <int N, class Tiles>
ChannelTiles<N> work_for(const Binding& binding, TensorId tiled, const Window& window) {
  return ChannelTiles<N>(Tiles::tiles_of(binding[tiled].shape, window.x.padding));
}

template <class S, int Size, int Stride, bool Forward>
void bind_filtering(Binding& binding, const op::Depthwise& op) {
  using Tiles = Tiling<Size, Stride, Forward>;
  const TensorId result = Forward ? op.output : op.input;
  const auto* by_tap = add_taps<float>(binding, op);
  with_widest_pack<4, 2>(binding[result].shape.c, [&]<int N>(Width<N>) {
    const auto work = work_for<N, Tiles>(binding, result, op.window);
    add_kernel(binding, {ceil_div(work.pixels, work.rows), work.channel_blocks()},
               TiledDepthwiseKernel<S, N, Size, Stride, Forward>{
                   work, Tiles(binding, op), binding.data<S>(Forward ? op.input : op.output),
                   by_tap, binding.data<S>(result)});
  });
}

template <class S, int Size, int Stride>
void bind_filter_gradient(Binding& binding, const op::Depthwise& op) {
  using Tiles = Tiling<Size, Stride, true>;
  // The sums of 25 taps for four channels would not fit in the registers.
  with_widest_pack<Size == 3 ? 4 : 2, 2>(binding[op.input].shape.c, [&]<int N>(Width<N>) {
    using Kernel = TiledTapSumsKernel<S, N, Size, Stride>;
    const auto work = work_for<N, Tiles>(binding, op.output, op.window);
    const Grid grid = work.grid(2, Kernel::min_blocks * binding.multiprocessors());
    auto* partials = binding.take<float>(grid.x * binding[op.filter].shape.elements());
    add_kernel(binding, grid,
               Kernel{work, Tiles(binding, op), binding.data<S>(op.input),
                      binding.data<S>(op.output), partials});
    add_filter_sum<S>(binding, op, partials, grid.x);
  });
}

template <int Size, int Stride>
bool bind_if_window_is(Binding& binding, const op::Depthwise& op) {
  if (op.window != Window(Size, Stride, op.window.x.padding)) return false;
  with_floating(binding[op.input].type, [&]<class S>(std::type_identity<S>) {
    if constexpr (!std::is_same_v<S, double>) {
      switch (op.result) {
        case op::ConvResult::Output: return bind_filtering<S, Size, Stride, true>(binding, op);
        case op::ConvResult::Input: return bind_filtering<S, Size, Stride, false>(binding, op);
        case op::ConvResult::Filter: return bind_filter_gradient<S, Size, Stride>(binding, op);
      }
    }
  });
  return true;
}

}  // namespace

bool bind_tiled(Binding& binding, const op::Depthwise& op) {
  const Tensor& input = binding[op.input];
  if (op.filter == no_tensor || input.type == DType::F64 || input.shape.c % 2 != 0) return false;
  return bind_if_window_is<3, 1>(binding, op) || bind_if_window_is<3, 2>(binding, op) ||
         bind_if_window_is<5, 1>(binding, op) || bind_if_window_is<5, 2>(binding, op);
}

}  // namespace mantissa::cuda
