// A filter's gradient: for each tap, a sum over the pixels at which it lies inside the image.
#include <span>

#include "core/backend/cpu/convolution.hpp"
#include "core/backend/cpu/image_parts.hpp"
#include "core/backend/cpu/panel.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index sums_bytes = Index{192} * 1024;
/// A few filters' gradients at so many pixels stay in the first cache.
constexpr Index part_pixels = 256;
constexpr Index max_filters = 96;
constexpr double min_task_multiplies = 5e5;

/// Where a part's pixels are packed. Small images are interleaved, which makes long runs of terms.
struct Layout {
  Layout(Index images, Index rows, Index columns, bool interleaves)
      : image(interleaves ? 1 : rows * columns),
        row(interleaves ? columns * images : columns),
        column(interleaves ? images : 1),
        pixels(images * rows * columns | 1) {}

  Index image, row, column;
  Index pixels;  ///< Odd, so that panels do not all fall into the same sets of the cache.
};

template <class E>
class FilterGradient {
  using Kernel = Panel<E>;
  using T = SumOf<E>;

 public:
  FilterGradient(Context& context, const Convolution<E>& convolution)
      : context_(context),
        kernel_(context),
        window_(convolution.window),
        format_(convolution.compute_format),
        x_(convolution.input),
        dy_(convolution.output),
        result_(convolution.filter),
        taps_(window_.taps()),
        filters_(even_tile(dy_.shape.c, max_filters, Kernel::width)),
        channels_(even_tile(x_.shape.c,
                            std::clamp<Index>(sums_bytes / (filters_ * taps_ * Index{sizeof(T)}) /
                                                  Kernel::best_columns * Kernel::best_columns,
                                              Kernel::best_columns, 128),
                            Kernel::best_columns)),
        tiles_(ceil_div(dy_.shape.c, filters_) * ceil_div(x_.shape.c, channels_)),
        parts_(PairedImages<E>::shape_of(dy_.shape),
               part_pixels / (dy_.shape.w * window_.x.stride)),
        interleaves_(parts_.max_images() > 1) {
    // A small filter has too few tiles for the threads, so its sum is split too.
    const double multiplies =
        static_cast<double>(dy_.shape.pixels()) * static_cast<double>(result_.shape.elements());
    const Index wanted = tasks_for(multiplies, min_task_multiplies, context.pool().threads());
    parts_a_task_ = ceil_div(parts_.count(), ceil_div(wanted, tiles_));
    tasks_ = tiles_ * ceil_div(parts_.count(), parts_a_task_);
    const Index lines = parts_.max_images() * parts_.max_rows();
    const Index x_lines =
        parts_.max_images() *
        std::min(x_.shape.h, (parts_.max_rows() - 1) * window_.y.stride + window_.y.span());
    sums_ = context.take_each<T>(is_split() ? tasks_ : context.pool().lanes(tasks_),
                                 filters_ * taps_ * channels_);
    gradients_ = context.take_lanes<E>(
        tasks_, round_up(filters_, Kernel::width) * (lines * dy_.shape.w + 1));
    inputs_ = context.take_lanes<E>(
        tasks_, round_up(channels_, Kernel::width) * (x_lines * x_.shape.w + 1));
    staging_ =
        context.take_lanes<E>(tasks_, std::max(filters_ * dy_.shape.w, channels_ * x_.shape.w));
    terms_ =
        context.take_lanes<Terms>(tasks_, parts_.max_rows() * (interleaves_ ? dy_.shape.w : 1));
  }

  void run() const {
    ThreadPool& pool = context_.pool();
    pool.run(tasks_, [&](Index task, Index lane) {
      const Index tile = task % tiles_;
      const Range parts = Range{0, parts_.count()}.piece(task / tiles_, parts_a_task_);
      T* sums = sums_[is_split() ? task : lane];
      for (Index part = parts.begin; part < parts.end; ++part)
        add_part(parts_[part], tile, part > parts.begin, lane, sums);
      if (!is_split()) store(tile, sums);
    });
    if (!is_split()) return;
    pool.run(tiles_, [&](Index tile, Index) {
      T* total = sums_[tile];
      const Index count = filters_of(tile).size() * taps_ * channels_of(tile).size();
      for (Index task = tile + tiles_; task < tasks_; task += tiles_)
        add_to(total, sums_[task], count);
      store(tile, total);
    });
  }

 private:
  bool is_split() const { return tasks_ > tiles_; }
  Range filters_of(Index tile) const {
    return Range{0, dy_.shape.c}.piece(tile / ceil_div(x_.shape.c, channels_), filters_);
  }
  Range channels_of(Index tile) const {
    return Range{0, x_.shape.c}.piece(tile % ceil_div(x_.shape.c, channels_), channels_);
  }

  /// Into panels with a row for each pixel.
  void pack(View<T> view, Range images, Range rows, Range channels, const Layout& layout,
            Index lane, E* panels) const {
    const StoredMatrix<E> matrix(view, view.shape.c, format_);
    for (Index image = images.begin; image < images.end; ++image) {
      const auto partner = PairedImages<E>::partner_distance(view.shape, image);
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Block<E> line =
            matrix.beside(pixels_of(view.shape, image, row), partner, channels, staging_[lane]);
        const Index place = (image - images.begin) * layout.image + (row - rows.begin) * layout.row;
        for (Index column = 0; column < view.shape.w; ++column)
          Kernel::spread(line[column], channels.size(),
                         panels + (place + column * layout.column) * Kernel::width,
                         layout.pixels * Kernel::width);
      }
    }
  }

  void add_part(const ImageParts::Part& part, Index tile, bool adds, Index lane, T* sums) const {
    const Range filters = filters_of(tile);
    const Range channels = channels_of(tile);
    const Range x_rows = rows_under(window_.y, part.rows, x_.shape.h);
    const Layout out(part.images.size(), part.rows.size(), dy_.shape.w, interleaves_);
    const Layout in(part.images.size(), x_rows.size(), x_.shape.w, interleaves_);
    pack(dy_, part.images, part.rows, filters, out, lane, gradients_[lane]);
    pack(x_, part.images, x_rows, channels, in, lane, inputs_[lane]);
    for (Index tap = 0; tap < taps_; ++tap) {
      const typename Kernel::Sum sum{terms_for(tap, part, x_rows.begin, out, in, terms_[lane]),
                                     Kernel::width,
                                     Kernel::width * (interleaves_ ? 1 : window_.x.stride), adds};
      for_each_piece({0, filters.size()}, Kernel::max_rows, [&](Range few) {
        typename Kernel::Rows rows{.count = few.size()};
        for (Index row = 0, filter = few.begin; row < rows.count; ++row, ++filter) {
          rows.left[row] = Kernel::column_of(gradients_[lane], out.pixels * Kernel::width, filter);
          rows.result[row] = sums + (filter * taps_ + tap) * channels.size();
        }
        kernel_.multiply(rows, sum, inputs_[lane], in.pixels * Kernel::width, channels.size());
      });
    }
  }

  /// The output places along an axis at which a tap, this far into the window, lies in the input.
  static Range inside(const Slide& slide, Index reach, Range outputs, Index inputs) {
    const Index first = ceil_div(std::max<Index>(0, slide.padding - reach), slide.stride);
    return {std::max(outputs.begin, first),
            std::min(outputs.end,
                     ceil_div(std::max<Index>(0, inputs + slide.padding - reach), slide.stride))};
  }

  std::span<const Terms> terms_for(Index tap, const ImageParts::Part& part, Index first_x_row,
                                   const Layout& out, const Layout& in, Terms* terms) const {
    const Index down = tap / window_.x.size * window_.y.dilation;
    const Index across = tap % window_.x.size * window_.x.dilation;
    const Range rows = inside(window_.y, down, part.rows, x_.shape.h);
    const Range columns = inside(window_.x, across, {0, dy_.shape.w}, x_.shape.w);
    const bool joins_columns = !interleaves_ || window_.x.stride == 1;
    Terms* next = terms;
    for (Index row = rows.begin; row < rows.end; ++row) {
      for_each_piece(columns, joins_columns ? dy_.shape.w : 1, [&](Range run) {
        const Index x_row = row * window_.y.stride - window_.y.padding + down - first_x_row;
        const Index x_column = run.begin * window_.x.stride - window_.x.padding + across;
        *next++ = {((row - part.rows.begin) * out.row + run.begin * out.column) * Kernel::width,
                   (x_row * in.row + x_column * in.column) * Kernel::width,
                   run.size() * part.images.size()};
      });
    }
    return {terms, next};
  }

  void store(Index tile, const T* sums) const {
    const Range filters = filters_of(tile);
    const Range channels = channels_of(tile);
    for (Index line = filters.begin * taps_; line < filters.end * taps_;
         ++line, sums += channels.size())
      result_.store({line * x_.shape.c + channels.begin, line * x_.shape.c + channels.end}, sums);
  }

  Context& context_;
  Kernel kernel_;
  Window window_;
  Format format_;
  View<T> x_, dy_, result_;
  Index taps_;
  Index filters_, channels_;  ///< Of a tile.
  Index tiles_;
  ImageParts parts_;
  bool interleaves_;
  Index parts_a_task_ = 0;
  Index tasks_ = 0;
  Scratch<T> sums_;
  Scratch<E> gradients_, inputs_, staging_;
  Scratch<Terms> terms_;
};

}  // namespace

template <class E>
void sum_filter_gradient(Context& context, const Convolution<E>& convolution) {
  const FilterGradient<E> work(context, convolution);
  if (!context.measuring()) work.run();
}

template void sum_filter_gradient(Context&, const Convolution<float>&);
template void sum_filter_gradient(Context&, const Convolution<double>&);
template void sum_filter_gradient(Context&, const Convolution<Bf16Pair>&);

}  // namespace mantissa::cpu
