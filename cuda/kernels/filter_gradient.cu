// A convolution's filter gradient, as a sum over pixels that is cut into stretches. cuDNN's
// repeatable engines without tensor cores add all pixels in one chain: for a small filter that
// leaves the GPU idle, and loses digits.
#include <string>

#include "cuda/kernels/plane.cuh"
#include "cuda/kernels/stretch_sum.cuh"

namespace mantissa::cuda {
namespace {

constexpr int quad = 4;
/// A block's threads form a square.
constexpr int threads_across = 16;

/// A group's gradient is a matrix with a row a filter, and a column for each tap and channel. A
/// block sums a square tile of it over one stretch: the grid's x is the group and the tile, and its
/// y the stretch. Each thread holds `Quads` by `Quads` squares of four by four. `Packed` needs
/// channels and filters in fours.
template <class S, int Quads, bool Packed>
struct FilterGradientKernel {
  using T = Wide<S>;
  using Quad = Pack<T, quad>;
  static constexpr int quads_across = threads_across * Quads;
  static constexpr int side = quads_across * quad;
  static constexpr int pixels_at_once = block_threads / quads_across;
  static constexpr int taps_held = Packed ? 1 : quad;
  static constexpr int min_blocks = Quads > 1 || sizeof(T) > 4 ? 2 : 3;
  using Stage = std::array<std::array<Quad, quads_across>, pixels_at_once>;

  Plane input, output;
  int groups;
  int channels, filters, columns;  ///< Of one group.
  SlidingAxis vertical, horizontal;
  Index pixels;
  Index stretch_pixels;
  const S* x = nullptr;
  const S* dy = nullptr;
  void* sums = nullptr;  ///< (stretches, filters, columns): in T, or in S if there is one stretch.

  struct Tap {
    int y, x, channel;
  };

  __device__ Tap tap_of(int group, int column) const {
    const int tap = column / channels;
    // A column past the last lies outside every image.
    return {column < columns ? tap / horizontal.size * vertical.dilation.value - vertical.padding
                             : input.height.value,
            tap % horizontal.size * horizontal.dilation.value - horizontal.padding,
            group * channels + column % channels};
  }

  __device__ Quad fetch_input(Index pixel, const std::array<Tap, taps_held>& taps) const {
    const Position at = output.position(pixel);
    Quad values{};
    for_each_lane<taps_held>([&](int i) {
      const int row = at.y * vertical.stride.value + taps[i].y;
      const int column = at.x * horizontal.stride.value + taps[i].x;
      if (!input.contains(row, column)) return;
      const S* first = x + input.pixel(at.image, row, column) * groups * channels + taps[i].channel;
      if constexpr (Packed) {
        values = load<quad>(first);
      } else {
        values[i] = load<1>(first)[0];
      }
    });
    return values;
  }

  __device__ Quad fetch_gradient(Index pixel, int group, int filter) const {
    const S* row = dy + (pixel * groups + group) * filters;
    if constexpr (Packed) return filter < filters ? load<quad>(row + filter) : Quad{};
    return pack_of<quad>(
        [&](int i) { return filter + i < filters ? load<1>(row + filter + i)[0] : T{0}; });
  }

  __device__ void operator()() const {
    __shared__ std::array<Stage, 2> gradients;
    __shared__ std::array<Stage, 2> inputs;
    const int thread = static_cast<int>(threadIdx.x);
    const int tiles_across = (columns + side - 1) / side;
    const int group = static_cast<int>(blockIdx.x) % groups;
    const int tile = static_cast<int>(blockIdx.x) / groups;
    const int first_filter = tile / tiles_across * side;
    const int first_column = tile % tiles_across * side;
    const Index begin = blockIdx.y * stretch_pixels;
    const Index end = std::min(begin + stretch_pixels, pixels);

    const int line = thread / quads_across;
    const int place = thread % quads_across;
    std::array<Tap, taps_held> taps{};
    for_each_lane<taps_held>(
        [&](int i) { taps[i] = tap_of(group, first_column + place * quad + i); });
    const auto fetch = [&](Index first) {
      const Index pixel = first + line;
      if (pixel >= end) return std::array<Quad, 2>{};
      return std::array{fetch_gradient(pixel, group, first_filter + place * quad),
                        fetch_input(pixel, taps)};
    };

    const int down = thread / threads_across;
    const int across = thread % threads_across;
    std::array<std::array<Quad, Quads>, std::size_t{Quads} * quad> totals{};
    std::array<Quad, 2> next = fetch(begin);
    // Two stages in turn need one barrier a round, and the next fetch overlaps the arithmetic.
    int stage = 0;
    for (Index first = begin; first < end; first += pixels_at_once, stage ^= 1) {
      gradients[stage][line][place] = next[0];
      inputs[stage][line][place] = next[1];
      __syncthreads();
      next = fetch(first + pixels_at_once);
      for_each_lane<pixels_at_once>([&](int pixel) {
        std::array<Quad, Quads> left;
        std::array<Quad, Quads> right;
        for_each_lane<Quads>([&](int q) {
          left[q] = gradients[stage][pixel][q * threads_across + down];
          right[q] = inputs[stage][pixel][q * threads_across + across];
        });
        for_each_lane<Quads * quad>([&](int i) {
          for_each_lane<Quads * quad>([&](int j) {
            totals[i][j / quad][j % quad] += left[i / quad][i % quad] * right[j / quad][j % quad];
          });
        });
      });
    }

    const auto offset = [](int i, int lane) {
      return (i / quad * threads_across + lane) * quad + i % quad;
    };
    for_each_lane<Quads * quad>([&](int i) {
      for_each_lane<Quads * quad>([&](int j) {
        const int filter = first_filter + offset(i, down);
        const int column = first_column + offset(j, across);
        if (filter >= filters || column >= columns) return;
        const Index at =
            ((Index{blockIdx.y} * groups + group) * filters + filter) * columns + column;
        const Pack<T, 1> total{totals[i][j / quad][j % quad]};
        if (is_narrow<S> && gridDim.y == 1) {
          store(static_cast<S*>(sums) + at, total);
        } else {
          store(static_cast<T*>(sums) + at, total);
        }
      });
    });
  }
};

template <class S, int Quads, bool Packed>
Candidate candidate(const ConvolutionProblem& problem, const Demand& demand,
                    Index multiprocessors) {
  using Kernel = FilterGradientKernel<S, Quads, Packed>;
  constexpr Index min_pixels = 64;
  const Index count = problem.filter.elements();
  const Index pixels = problem.output.pixels();
  const Index filters = problem.filter.n / problem.groups();
  const Index tiles = problem.groups() * ceil_div(filters, Kernel::side) *
                      ceil_div(problem.filter.per_item(), Kernel::side);
  const Index room = demand.workspace_bytes / (count * Index{sizeof(Wide<S>)});
  const Index wanted = std::max<Index>(1, std::min(4 * multiprocessors / tiles, room));
  const Index stretch_pixels = round_up(ceil_div(pixels, wanted), min_pixels);
  const Index stretches = ceil_div(pixels, stretch_pixels);
  const auto narrow = [](Index value) { return static_cast<int>(value); };
  const Kernel kernel{Plane(problem.input),
                      Plane(problem.output),
                      narrow(problem.groups()),
                      narrow(problem.filter.c),
                      narrow(filters),
                      narrow(problem.filter.per_item()),
                      SlidingAxis(problem.window.y),
                      SlidingAxis(problem.window.x),
                      pixels,
                      stretch_pixels};
  Engine engine = [=](const Operands& operands, cudaStream_t stream) {
    Kernel bound = kernel;
    bound.x = static_cast<const S*>(operands.a);
    bound.dy = static_cast<const S*>(operands.b);
    bound.sums = stretches == 1 ? operands.out : operands.workspace;
    launch({tiles, stretches}, bound, stream);
    if (stretches == 1) return;
    const StretchSumKernel<S> sum{static_cast<const Wide<S>*>(operands.workspace),
                                  static_cast<S*>(operands.out), count, stretches};
    launch(sum.grid(), sum, stream);
  };
  return {"Mantissa tile" + std::to_string(Kernel::side) + "_stretches" + std::to_string(stretches),
          [run = std::move(engine)] { return run; }};
}

}  // namespace

Candidates filter_gradient_candidates(const ConvolutionProblem& problem, const Demand& demand,
                                      Index multiprocessors) {
  Candidates found;
  const bool in_fours =
      problem.filter.c % quad == 0 && problem.filter.n / problem.groups() % quad == 0;
  with_floating(storage_of(demand.format), [&]<class S>(std::type_identity<S>) {
    if constexpr (!is_narrow<S>) {
      if (in_fours) {
        found.push_back(candidate<S, 1, true>(problem, demand, multiprocessors));
        // In FP64 the larger tile would not fit in the registers.
        if constexpr (std::is_same_v<S, float>) {
          found.push_back(candidate<S, 2, true>(problem, demand, multiprocessors));
        }
        return;
      }
    }
    found.push_back(candidate<S, 1, false>(problem, demand, multiprocessors));
  });
  return found;
}

}  // namespace mantissa::cuda
