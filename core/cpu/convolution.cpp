// Convolution as matrix products with the patch matrix (im2col), which has a row for each output
// pixel and a column for each filter element. It is only ever made a tile at a time.
#include "core/cpu/convert.hpp"
#include "core/cpu/kernels.hpp"
#include "core/cpu/product.hpp"

namespace mantissa::cpu {
namespace {

struct Geometry {
  Shape input, output;
  Window window;

  Index patch_size() const { return window.size * window.size * input.c; }

  /// In NHWC one filter row of a patch is contiguous in the input. Calls
  /// `visit(tile offset, input offset, count)` for each such run of a tile that is not padding
  /// and lies in `input_rows` of its image.
  template <class Visit>
  void for_each_run(Range pixels, Range columns, Range input_rows, const Visit& visit) const {
    const Index run = window.size * input.c;
    const Index line = input.w * input.c;
    const Range filter_rows{columns.begin / run, ceil_div(columns.end, run)};
    Index x = pixels.begin % output.w;
    Index y = pixels.begin / output.w % output.h;
    Index image = pixels.begin / (output.w * output.h);
    for (Index row = 0; row < pixels.size(); ++row) {
      const Index top = y * window.stride - window.padding;
      const Index left = (x * window.stride - window.padding) * input.c;
      const Range inside{std::max<Index>(0, -left), std::min(run, line - left)};
      const Index last = std::min(filter_rows.end, input_rows.end - top);
      for (Index r = std::max(filter_rows.begin, input_rows.begin - top); r < last; ++r) {
        const Index begin = std::max(columns.begin, r * run + inside.begin);
        const Index end = std::min(columns.end, r * run + inside.end);
        if (begin >= end) continue;
        visit(row * columns.size() + begin - columns.begin,
              (image * input.h + top + r) * line + left + begin - r * run, end - begin);
      }
      if (++x < output.w) continue;
      x = 0;
      if (++y < output.h) continue;
      y = 0;
      ++image;
    }
  }
};

template <class T>
class PatchMatrix final : public Operand<T> {
 public:
  PatchMatrix(View<T> input, const Geometry& geometry, Format format)
      : input_(input), geometry_(geometry), format_(format) {}

  Block<T> block(Range pixels, Range columns, T* staging) const override {
    const Index count = pixels.size() * columns.size();
    if (geometry_.window.padding > 0) std::fill_n(staging, count, T{0});
    with_storage(input_.type, [&]<class S>(std::type_identity<S>) {
      const auto* values = reinterpret_cast<const S*>(input_.data);
      // A copy, which the compiler can keep in registers across the stores.
      const Geometry geometry = geometry_;
      geometry.for_each_run(pixels, columns, {0, geometry.input.h},
                            [=](Index to, Index from, Index length) {
                              convert_short(values + from, staging + to, length);
                            });
    });
    round_operands(format_, staging, count);
    return {staging, columns.size()};
  }

 private:
  View<T> input_;
  Geometry geometry_;
  Format format_;
};

/// The input's gradient is summed in parts that one task owns: a few small images, or a band of
/// rows of a large one.
class InputParts {
 public:
  static constexpr Index pixel_tile = 256;

  explicit InputParts(const Geometry& geometry) : geometry_(geometry) {
    constexpr Index band_elements = 131072;
    const Shape& input = geometry.input;
    // Neighbouring bands both compute the output rows between them, so bands must not be thin.
    const Index least_rows = 4 * geometry.window.size;
    rows_ = even_tile(input.h, std::max(least_rows, band_elements / (input.w * input.c)));
    if (rows_ == input.h) {
      const Index fitting = pixel_tile / (geometry.output.h * geometry.output.w);
      images_ = even_tile(input.n, std::max<Index>(1, fitting));
    }
  }

  Index count() const { return ceil_div(geometry_.input.n, images_) * bands(); }
  Index most_elements() const { return images_ * rows_ * geometry_.input.w * geometry_.input.c; }
  Range rows(Index part) const { return Range{0, geometry_.input.h}.piece(part % bands(), rows_); }

  Range elements(Index part) const {
    const Shape& input = geometry_.input;
    return flat(part, rows(part), input.h, input.w * input.c);
  }

  /// The output pixels whose windows touch the part.
  Range output_pixels(Index part) const {
    const Window& window = geometry_.window;
    const Range band = rows(part);
    const Index first_top = std::max<Index>(0, band.begin + window.padding - window.size + 1);
    const Range touching{
        ceil_div(first_top, window.stride),
        std::min(geometry_.output.h, (band.end - 1 + window.padding) / window.stride + 1)};
    return flat(part, touching, geometry_.output.h, geometry_.output.w);
  }

 private:
  Index bands() const { return ceil_div(geometry_.input.h, rows_); }

  Range flat(Index part, Range band, Index height, Index line) const {
    const Range images = Range{0, geometry_.input.n}.piece(part / bands(), images_);
    return {(images.begin * height + band.begin) * line,
            ((images.end - 1) * height + band.end) * line};
  }

  Geometry geometry_;
  Index images_ = 1;
  Index rows_;
};

template <class T>
struct Tensors {
  View<T> input, filter, output;
};

/// Computes the patch matrix's gradient and adds it back where each patch came from (col2im).
/// Unlike a convolution with the flipped filter, this multiplies no zeros when there is a stride.
template <class T>
void input_gradient(Context& context, const Tensors<T>& tensors, const Geometry& geometry,
                    Format format) {
  const Index filters = geometry.output.c;
  const Index patch = geometry.patch_size();
  const View<T> dx = tensors.input;
  const StoredMatrix<T> dy(tensors.output, filters, false, format);
  const StoredMatrix<T> filter(tensors.filter, patch, false, format);
  const InputParts parts(geometry);
  const Index row_tile = std::min(InputParts::pixel_tile, geometry.output.pixels());
  const Index column_tile = TileProduct<T>::column_tile(patch);
  const TileProduct<T> product(context, parts.count(), row_tile, column_tile, filters);
  const auto tiles = context.take_lanes<T>(parts.count(), row_tile * column_tile);
  const auto sums =
      context.take_lanes<T>(parts.count(), dx.is_direct() ? 0 : parts.most_elements());
  if (context.measuring()) return;

  context.pool().run(parts.count(), [&](Index part, Index lane) {
    const Range owned = parts.elements(part);
    T* sum = dx.target(owned, sums[lane]);
    T* tile = tiles[lane];
    std::fill_n(sum, owned.size(), T{0});
    const auto add_back = [=](Index from, Index to, Index length) {
      T* target = sum + (to - owned.begin);
#pragma omp simd
      for (Index i = 0; i < length; ++i) target[i] += tile[from + i];
    };
    for_each_piece(parts.output_pixels(part), row_tile, [&](Range pixels) {
      for_each_piece({0, patch}, column_tile, [&](Range columns) {
        product.multiply(dy, filter, pixels, columns, {0, filters}, lane, tile);
        geometry.for_each_run(pixels, columns, parts.rows(part), add_back);
      });
    });
    dx.store(owned, sum);
  });
}

template <class T>
void convolve(Context& context, const op::Convolve& op, const Tensors<T>& tensors) {
  const auto& [input, filter, output] = tensors;
  const Geometry geometry{input.shape, output.shape, op.window};
  const Index pixels = output.shape.pixels();
  const Index filters = output.shape.c;
  const Index patch = geometry.patch_size();
  // Such an input is its own patch matrix.
  const bool pointwise = op.window.size == 1 && op.window.stride == 1 && op.window.padding == 0;
  const StoredMatrix<T> plain(input, patch, false, op.operands);
  const PatchMatrix<T> gathered(input, geometry, op.operands);
  const Operand<T>& patches = pointwise ? static_cast<const Operand<T>&>(plain) : gathered;
  if (op.result == op::ConvResult::Output) {
    multiply<T>(context, {pixels, filters, patch}, patches,
                StoredMatrix<T>(filter, patch, true, op.operands), output);
  } else if (op.result == op::ConvResult::Filter) {
    multiply<T>(context, {filters, patch, pixels},
                StoredMatrix<T>(output, filters, true, op.operands), patches, filter);
  } else if (pointwise) {
    multiply<T>(context, {pixels, patch, filters},
                StoredMatrix<T>(output, filters, false, op.operands),
                StoredMatrix<T>(filter, patch, false, op.operands), input);
  } else {
    input_gradient<T>(context, tensors, geometry, op.operands);
  }
}

/// One group's channels of an image tensor, as a tensor of their own in the workspace.
template <class T>
struct GroupCopy {
  GroupCopy(Context& context, View<T> of, Index groups) : whole(of), part(of) {
    part.shape.c /= groups;
    part.data = context.take<std::byte>(part.shape.elements() * size_of(part.type));
  }

  void move(Index group, bool into_part) const {
    const Index bytes = part.shape.c * size_of(part.type);
    const Index stride = whole.shape.c * size_of(whole.type);
    for (Index pixel = 0; pixel < part.shape.pixels(); ++pixel) {
      std::byte* there = whole.data + pixel * stride + group * bytes;
      std::byte* here = part.data + pixel * bytes;
      std::copy_n(into_part ? there : here, bytes, into_part ? here : there);
    }
  }

  View<T> whole, part;
};

template <class T>
void convolve_groups(Context& context, const op::Convolve& op, const Tensors<T>& whole) {
  const Index groups = whole.input.shape.c / whole.filter.shape.c;
  const GroupCopy<T> input(context, whole.input, groups);
  const GroupCopy<T> output(context, whole.output, groups);
  View<T> filter = whole.filter;
  filter.shape.n /= groups;
  if (context.measuring()) return convolve<T>(context, op, {input.part, filter, output.part});

  for (Index group = 0; group < groups; ++group) {
    if (op.result != op::ConvResult::Input) input.move(group, true);
    if (op.result != op::ConvResult::Output) output.move(group, true);
    Context same_workspace = context;
    convolve<T>(same_workspace, op, {input.part, filter, output.part});
    if (op.result == op::ConvResult::Input) input.move(group, false);
    if (op.result == op::ConvResult::Output) output.move(group, false);
    filter.data += filter.shape.elements() * size_of(filter.type);
  }
}

}  // namespace

template <class T>
void ConvolutionKernels<T>::run(Context& context, const op::Convolve& op) {
  const Tensors<T> tensors{context.view<T>(op.input), context.view<T>(op.filter),
                           context.view<T>(op.output)};
  if (tensors.filter.shape.c == tensors.input.shape.c) {
    convolve(context, op, tensors);
  } else {
    convolve_groups(context, op, tensors);
  }
}

template struct ConvolutionKernels<float>;
template struct ConvolutionKernels<double>;

}  // namespace mantissa::cpu
