// A thin input's gradient: that of each output pixel's whole patch, added back where the patch
// lies.

#include "core/backend/cpu/convolution.hpp"
#include "core/backend/cpu/image_parts.hpp"
#include "core/backend/cpu/panel.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index part_elements = 32768;

template <class E>
class ThinInputGradient {
  using Kernel = Panel<E>;
  using T = SumOf<E>;

 public:
  ThinInputGradient(Context& context, const Convolution<E>& convolution)
      : context_(context),
        kernel_(context),
        of_(convolution),
        in_(convolution.input.shape),
        out_(convolution.output.shape),
        patch_(of_.filter.shape.per_item()),
        depth_(terms_in<E>(out_.c)),
        // Neighbouring bands both compute the output rows between them, so bands must not be thin.
        parts_(in_, std::max(4 * of_.window.y.size,
                             std::min(part_elements / (in_.w * in_.c),
                                      ceil_div(in_.n, 8 * context.pool().threads()) * in_.h))),
        panels_(context.take<E>(round_up(patch_, Kernel::width) * depth_)),
        lines_(context.take_lanes<E>(parts_.count(), std::max(patch_, out_.w * depth_))),
        patches_(context.take_lanes<T>(parts_.count(), out_.w * round_up(patch_, Kernel::width))),
        sums_(context.take_lanes<T>(
            parts_.count(),
            of_.input.is_direct() ? 0 : parts_.max_images() * parts_.max_rows() * in_.w * in_.c)) {}

  void run() const {
    const StoredMatrix<E> filters(of_.filter, patch_, of_.compute_format);
    for (Index term = 0; term < depth_; ++term) {
      const Range few = Range{0, out_.c}.piece(term, values_per_term<E>);
      Kernel::spread(filters.across(few, {0, patch_}, lines_[0]).data, patch_,
                     panels_ + term * Kernel::width, depth_ * Kernel::width);
    }
    context_.pool().run(parts_.count(), [&](Index number, Index lane) {
      const auto [images, rows] = parts_[number];
      const Range pixels = pixels_of(in_, images, rows);
      const Range owned{pixels.begin * in_.c, pixels.end * in_.c};
      const Range sources = rows_over(of_.window.y, rows, out_.h);
      T* sums = of_.input.target(owned, sums_[lane]);
      std::fill_n(sums, owned.size(), T{0});
      for (Index image = images.begin; image < images.end; ++image) {
        for (Index row = sources.begin; row < sources.end; ++row) {
          multiply_row(image, row, lane);
          add_back(patches_[lane], row, rows, sums + (image - images.begin) * in_.per_item());
        }
      }
      of_.input.store(owned, sums);
    });
  }

 private:
  void multiply_row(Index image, Index row, Index lane) const {
    const Block<E> dy =
        of_.lines_of(of_.output).along(pixels_of(out_, image, row), {0, out_.c}, lines_[lane]);
    const Terms terms{0, 0, depth_};
    const Index padded = round_up(patch_, Kernel::lanes);
    for_each_piece({0, out_.w}, Kernel::max_rows, [&](Range pixels) {
      typename Kernel::Rows rows{.count = pixels.size()};
      for (Index i = 0; i < rows.count; ++i) {
        rows.left[i] = dy[pixels.begin + i];
        rows.result[i] = patches_[lane] + (pixels.begin + i) * padded;
      }
      kernel_.multiply(rows, {{&terms, 1}}, panels_, depth_ * Kernel::width, padded);
    });
  }

  /// `sums` begins with the first of `rows`.
  void add_back(const T* patches, Index output_row, Range rows, T* sums) const {
    const Window window = of_.window;
    const Index run = window.x.size * in_.c;
    const Index line = in_.w * in_.c;
    const Index top = output_row * window.y.stride - window.y.padding;
    const Range inside{std::max(rows.begin, top), std::min(rows.end, top + window.y.size)};
    for (Index column = 0; column < out_.w; ++column, patches += round_up(patch_, Kernel::lanes)) {
      const Index left = (column * window.x.stride - window.x.padding) * in_.c;
      const Range part{std::max<Index>(0, -left), std::min(run, line - left)};
      for (Index row = inside.begin; row < inside.end; ++row) {
        T* to = sums + (row - rows.begin) * line;
        const T* from = patches + (row - top) * run;
#pragma omp simd simdlen(4)
        for (Index i = part.begin; i < part.end; ++i) to[left + i] += from[i];
      }
    }
  }

  Context& context_;
  Kernel kernel_;
  const Convolution<E>& of_;
  Shape in_, out_;
  Index patch_;
  Index depth_;  ///< The terms of one output pixel.
  ImageParts parts_;
  E* panels_;
  Scratch<E> lines_;
  Scratch<T> patches_, sums_;
};

}  // namespace

template <class E>
void thin_input_gradient(Context& context, const Convolution<E>& convolution) {
  const ThinInputGradient<E> work(context, convolution);
  if (!context.measuring()) work.run();
}

template void thin_input_gradient(Context&, const Convolution<float>&);
template void thin_input_gradient(Context&, const Convolution<double>&);
template void thin_input_gradient(Context&, const Convolution<Bf16Pair>&);

}  // namespace mantissa::cpu
