// The gradient of a filter over a thin input. The vectors run along the filters, and each element
// of the patch is a row of the inner kernel, read from a padded copy of the image.

#include "core/backend/cpu/convolution.hpp"
#include "core/backend/cpu/image_parts.hpp"
#include "core/backend/cpu/panel.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index part_pixels = 256;
constexpr double min_task_multiplies = 5e5;

template <class E>
class ThinFilterGradient {
  using Kernel = Panel<E>;
  using T = SumOf<E>;

 public:
  ThinFilterGradient(Context& context, const Convolution<E>& convolution)
      : context_(context),
        kernel_(context),
        of_(convolution),
        in_(convolution.input.shape),
        out_(convolution.output.shape),
        patch_(of_.filter.shape.per_item()),
        line_((in_.w + 2 * of_.window.x.padding) * in_.c),
        parts_(PairedImages<E>::shape_of(out_), std::min(out_.h, part_pixels / out_.w)) {
    const double multiplies = static_cast<double>(out_.elements()) * static_cast<double>(patch_);
    const Index wanted = tasks_for(multiplies, min_task_multiplies, context.pool().threads());
    parts_a_task_ = ceil_div(parts_.count(), wanted);
    tasks_ = ceil_div(parts_.count(), parts_a_task_);
    sums_ = context.take_each<T>(tasks_, patch_ * out_.c);
    padded_ = context.take_lanes<E>(tasks_, padded_rows(parts_.max_rows()) * line_);
    panels_ = context.take_lanes<E>(
        tasks_, round_up(out_.c, Kernel::width) * (parts_.max_rows() * out_.w + 1));
    staging_ = context.take_lanes<E>(tasks_, std::max(in_.w * in_.c, out_.w * out_.c));
    filter_ = context.take<T>(patch_);
    terms_ = context.take_lanes<Terms>(tasks_, parts_.max_rows());
  }

  void run() const {
    context_.pool().run(tasks_, [&](Index task, Index lane) {
      const Range parts = Range{0, parts_.count()}.piece(task, parts_a_task_);
      for (Index part = parts.begin; part < parts.end; ++part)
        add_part(parts_[part].images.begin, parts_[part].rows, part > parts.begin, lane,
                 sums_[task]);
    });
    T* total = sums_[0];
    for (Index task = 1; task < tasks_; ++task) add_to(total, sums_[task], patch_ * out_.c);
    for (Index filter = 0; filter < out_.c; ++filter) {
      for (Index element = 0; element < patch_; ++element)
        filter_[element] = total[element * out_.c + filter];
      of_.filter.store({filter * patch_, (filter + 1) * patch_}, filter_);
    }
  }

 private:
  Index padded_rows(Index output_rows) const {
    return (output_rows - 1) * of_.window.y.stride + of_.window.y.size;
  }

  const E* row_of(View<T> images, Index image, Index row, Index lane) const {
    return of_.lines_of(images)
        .beside(pixels_of(images.shape, image, row),
                PairedImages<E>::partner_distance(images.shape, image), {0, images.shape.c},
                staging_[lane])
        .data;
  }

  void pad(Index image, Range rows, Index lane) const {
    const Index top = rows.begin * of_.window.y.stride - of_.window.y.padding;
    const Range inside = rows_under(of_.window.y, rows, in_.h);
    std::fill_n(padded_[lane], padded_rows(rows.size()) * line_, E{0});
    for (Index row = inside.begin; row < inside.end; ++row)
      std::copy_n(row_of(of_.input, image, row, lane), in_.w * in_.c,
                  padded_[lane] + (row - top) * line_ + of_.window.x.padding * in_.c);
  }

  void add_part(Index image, Range rows, bool adds, Index lane, T* sums) const {
    const Index panel_stride = (rows.size() * out_.w | 1) * Kernel::width;
    const Index run = of_.window.x.size * in_.c;
    pad(image, rows, lane);
    for (Index row = 0; row < rows.size(); ++row) {
      const E* dy = row_of(of_.output, image, rows.begin + row, lane);
      const Index first = row * out_.w * Kernel::width;
      for (Index column = 0; column < out_.w; ++column)
        Kernel::spread(dy + column * out_.c, out_.c, panels_[lane] + first + column * Kernel::width,
                       panel_stride);
      terms_[lane][row] = {row * of_.window.y.stride * line_, first, out_.w};
    }
    const typename Kernel::Sum sum{{terms_[lane], static_cast<std::size_t>(rows.size())},
                                   of_.window.x.stride * in_.c,
                                   Kernel::width,
                                   adds};
    for_each_piece({0, patch_}, Kernel::max_rows, [&](Range elements) {
      typename Kernel::Rows given{.count = elements.size()};
      for (Index i = 0, element = elements.begin; i < given.count; ++i, ++element) {
        given.left[i] = padded_[lane] + element / run * line_ + element % run;
        given.result[i] = sums + element * out_.c;
      }
      kernel_.multiply(given, sum, panels_[lane], panel_stride, out_.c);
    });
  }

  Context& context_;
  Kernel kernel_;
  const Convolution<E>& of_;
  Shape in_, out_;
  Index patch_;
  Index line_;  ///< Of the padded image.
  ImageParts parts_;
  Index parts_a_task_ = 0;
  Index tasks_ = 0;
  Scratch<T> sums_;
  Scratch<E> padded_, panels_, staging_;
  T* filter_ = nullptr;
  Scratch<Terms> terms_;
};

}  // namespace

template <class E>
void thin_filter_gradient(Context& context, const Convolution<E>& convolution) {
  const ThinFilterGradient<E> work(context, convolution);
  if (!context.measuring()) work.run();
}

template void thin_filter_gradient(Context&, const Convolution<float>&);
template void thin_filter_gradient(Context&, const Convolution<double>&);
template void thin_filter_gradient(Context&, const Convolution<Bf16Pair>&);

}  // namespace mantissa::cpu
