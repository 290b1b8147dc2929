// A convolution's output and its input's gradient. Each pixel is a sum over the taps that reach the
// other side, and pixels with the same taps share a call of the inner kernel. No result depends on
// how the work is cut up.
#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <utility>

#include "core/backend/cpu/convolution.hpp"
#include "core/backend/cpu/image_parts.hpp"
#include "core/backend/cpu/panel.hpp"
#include "core/backend/cpu/taps.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index panels_bytes = Index{192} * 1024;
constexpr Index source_bytes = Index{256} * 1024;
constexpr double min_task_multiplies = 2e5;

/// Calls `visit` with each run of like taps.
template <class Visit>
void for_each_class(std::span<const Taps> sorted, const Visit& visit) {
  while (!sorted.empty()) {
    const auto end = std::partition_point(sorted.begin(), sorted.end(), [&](const Taps& taps) {
      return taps.is_like(sorted.front());
    });
    visit(std::span(sorted.begin(), end));
    sorted = {end, sorted.end()};
  }
}

template <class T>
class Gather {
  using Kernel = Panel<T>;

 public:
  Gather(Context& context, const Convolution<T>& convolution, bool forward)
      : context_(context),
        window_(convolution.window),
        format_(convolution.compute_format),
        forward_(forward),
        filter_(convolution.filter),
        from_(forward ? convolution.input : convolution.output),
        to_(forward ? convolution.output : convolution.input),
        depth_(window_.taps() * from_.shape.c),
        columns_(
            round_up(even_tile(to_.shape.c,
                               std::max(Kernel::width, panels_bytes / (depth_ * Index{sizeof(T)}) /
                                                           Kernel::width * Kernel::width),
                               Kernel::width),
                     Kernel::width)),
        groups_(ceil_div(to_.shape.c, columns_)),
        parts_(to_.shape, rows_in_part()),
        // With enough groups for all the threads, none is packed twice.
        parts_a_task_(groups_ >= 4 * context.pool().threads() ? parts_.count() : 1),
        tasks_(groups_ * ceil_div(parts_.count(), parts_a_task_)) {
    const Index source_rows = forward
                                  ? (parts_.max_rows() - 1) * window_.y.stride + window_.y.span()
                                  : (parts_.max_rows() + window_.y.span()) / window_.y.stride + 1;
    const Index sources =
        parts_.max_rows() == to_.shape.h
            ? parts_.max_images() * from_.shape.per_item()
            : std::min(source_rows, from_.shape.h) * from_.shape.w * from_.shape.c;
    ys_ = {context.take<Taps>(to_.shape.h),
           static_cast<std::size_t>(context.measuring() ? 0 : to_.shape.h)};
    xs_ = {context.take<Taps>(to_.shape.w),
           static_cast<std::size_t>(context.measuring() ? 0 : to_.shape.w)};
    panels_ = context.take_lanes<T>(tasks_, columns_ * depth_);
    packed_group_ = context.take_lanes<Index>(tasks_, 1);
    terms_ = context.take_lanes<Terms>(tasks_, window_.taps());
    filter_staging_ =
        context.take_lanes<T>(tasks_, !needs_staging(filter_, format_) ? 0
                                      : forward ? Kernel::width * std::min(depth_, slab)
                                                : columns_);
    sources_ = context.take_lanes<T>(tasks_, needs_staging(from_, format_) ? sources : 0);
    results_ = context.take_lanes<T>(tasks_, to_.is_direct() ? 0 : Kernel::max_rows * columns_);
  }

  void run() const {
    list_taps(ys_, window_.y, from_.shape.h);
    list_taps(xs_, window_.x, from_.shape.w);
    for (Index lane = 0; lane < context_.pool().lanes(tasks_); ++lane) *packed_group_[lane] = -1;
    context_.pool().run(tasks_, [&](Index task, Index lane) {
      const Index group = task / (tasks_ / groups_);
      const Range columns = Range{0, to_.shape.c}.piece(group, columns_);
      if (std::exchange(*packed_group_[lane], group) != group)
        forward_ ? pack_filters(columns, lane) : pack_channels(columns, lane);
      const Range parts = Range{0, parts_.count()}.piece(task % (tasks_ / groups_), parts_a_task_);
      for (Index part = parts.begin; part < parts.end; ++part) compute(parts_[part], columns, lane);
    });
  }

 private:
  /// Of a filter that is widened at a time.
  static constexpr Index slab = 256;

  Index rows_in_part() const {
    const Index rows = to_.shape.n * to_.shape.h;
    const Index fitting = source_bytes / Index{sizeof(T)} * to_.shape.h / from_.shape.per_item();
    const Index shared = ceil_div(rows, ceil_div(8 * context_.pool().threads(), groups_));
    const auto worthwhile = static_cast<Index>(
        min_task_multiplies / static_cast<double>(to_.shape.w * columns_ * depth_));
    // Each class of pixels should fill the kernel's rows a few times.
    const Index filling = to_.shape.h <= 8 ? 2 * Kernel::max_rows * to_.shape.h : 1;
    return std::min(fitting, std::max({shared, worthwhile, filling}));
  }

  void list_taps(std::span<Taps> axis, const Slide& slide, Index sources) const {
    for (Index target = 0; target < std::ssize(axis); ++target)
      axis[target] = forward_ ? Taps::of_output(slide, target, sources)
                              : Taps::of_input(slide, target, sources);
    std::sort(axis.begin(), axis.end(), [](const Taps& a, const Taps& b) {
      return std::tie(a.first, a.count, a.target) < std::tie(b.first, b.count, b.target);
    });
  }

  void pack_filters(Range filters, Index lane) const {
    const StoredMatrix<T> matrix(filter_, depth_, false, format_);
    for_each_piece(filters, Kernel::width, [&](Range some) {
      for_each_piece({0, depth_}, needs_staging(filter_, format_) ? slab : depth_,
                     [&](Range terms) {
                       const Block<T> block = matrix.block(some, terms, filter_staging_[lane]);
                       Kernel::transpose(block.data, block.stride, some.size(), terms.size(),
                                         panels_[lane] + (some.begin - filters.begin) * depth_ +
                                             terms.begin * Kernel::width);
                     });
    });
  }

  void pack_channels(Range channels, Index lane) const {
    const Index taps = window_.taps();
    const Index filters = from_.shape.c;
    const Index element = size_of(filter_.type);
    for (Index filter = 0; filter < filters; ++filter) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Index first = (filter * taps + tap) * to_.shape.c + channels.begin;
        // The pieces lie too far apart for the processor to foresee them.
        const Index ahead =
            std::min(first + 16 * to_.shape.c, filter_.shape.elements() - channels.size());
        for (Index byte = 0; byte < channels.size() * element; byte += 64)
          __builtin_prefetch(filter_.data + ahead * element + byte);
        Kernel::spread(
            operands_of(filter_, format_, {first, first + channels.size()}, filter_staging_[lane]),
            channels.size(), panels_[lane] + (tap * filters + filter) * Kernel::width,
            Kernel::width * depth_);
      }
    }
  }

  std::span<const Terms> terms_for(const Taps& y, const Taps& x, Terms* terms) const {
    const Index channels = from_.shape.c;
    const Index line = from_.shape.w * channels;
    const Index tap_size = channels * Kernel::width;
    const auto tap_step = [&](const Slide& slide) { return forward_ ? 1 : Taps::tap_step(slide); };
    const auto source_step = [&](const Slide& slide) {
      return forward_ ? slide.dilation : -Taps::source_step(slide);
    };
    // Neighbouring taps with neighbouring sources make one run of terms.
    const Index run = forward_ && window_.x.dilation == 1 ? x.count : 1;
    const Index down = source_step(window_.y) * line;
    const Index across = source_step(window_.x) * channels;
    const Index taps_down = tap_step(window_.y) * window_.x.size;
    const Index taps_across = tap_step(window_.x);
    Terms* next = terms;
    for (Index row = 0; row < y.count; ++row) {
      const Index first_tap = y.first * window_.x.size + row * taps_down + x.first;
      for (Index column = 0; column < x.count; column += run)
        *next++ = {row * down + column * across, (first_tap + column * taps_across) * tap_size,
                   run * channels};
    }
    return {terms, next};
  }

  void compute(const ImageParts::Part& part, Range columns, Index lane) const {
    const Range rows = forward_ ? rows_under(window_.y, part.rows, from_.shape.h)
                                : rows_over(window_.y, part.rows, from_.shape.h);
    const Range elements = elements_of(from_.shape, part.images, rows);
    const T* source = operands_of(from_, format_, elements, sources_[lane]);
    const auto before = [](const Taps& taps, Index row) { return taps.target < row; };
    for_each_class(ys_, [&](std::span<const Taps> all_ys) {
      const std::span ys(std::lower_bound(all_ys.begin(), all_ys.end(), part.rows.begin, before),
                         std::lower_bound(all_ys.begin(), all_ys.end(), part.rows.end, before));
      if (ys.empty()) return;
      for_each_class(xs_, [&](std::span<const Taps> xs) {
        compute_class(part.images, ys, xs, source, elements.begin, columns, lane);
      });
    });
  }

  /// `source` is the element number `first_source`.
  void compute_class(Range images, std::span<const Taps> ys, std::span<const Taps> xs,
                     const T* source, Index first_source, Range columns, Index lane) const {
    const typename Kernel::Sum sum{terms_for(ys.front(), xs.front(), terms_[lane])};
    const Shape from = from_.shape;
    const Shape to = to_.shape;
    const bool is_direct = to_.is_direct();
    typename Kernel::Rows rows;
    std::array<Index, Kernel::max_rows> places{};
    const auto flush = [&] {
      Kernel::multiply(rows, sum, panels_[lane], Kernel::width * depth_, columns.size());
      if (!is_direct) store(rows, places, columns.size());
      rows.count = 0;
    };
    for (Index image = images.begin; image < images.end; ++image) {
      for (const Taps& y : ys) {
        const Index from_line = (image * from.h + y.source) * from.w * from.c - first_source;
        const Index to_line = (image * to.h + y.target) * to.w * to.c + columns.begin;
        for (const Taps& x : xs) {
          const Index place = places[rows.count] = to_line + x.target * to.c;
          rows.left[rows.count] = source + (sum.terms.empty() ? 0 : from_line + x.source * from.c);
          rows.result[rows.count] =
              is_direct ? to_.direct() + place : results_[lane] + rows.count * columns.size();
          if (++rows.count == Kernel::max_rows) flush();
        }
      }
    }
    if (rows.count > 0) flush();
  }

  void store(const Kernel::Rows& rows, const std::array<Index, Kernel::max_rows>& places,
             Index columns) const {
    if (places[rows.count - 1] - places[0] == (rows.count - 1) * columns)
      return to_.store({places[0], places[0] + rows.count * columns}, rows.result[0]);
    for (Index row = 0; row < rows.count; ++row)
      to_.store({places[row], places[row] + columns}, rows.result[row]);
  }

  Context& context_;
  Window window_;
  Format format_;
  bool forward_;
  View<T> filter_, from_, to_;
  Index depth_;
  Index columns_;  ///< Of a group, whose panels stay in cache.
  Index groups_;
  ImageParts parts_;
  Index parts_a_task_;
  Index tasks_;
  std::span<Taps> ys_, xs_;
  Scratch<T> panels_, filter_staging_, sources_, results_;
  Scratch<Index> packed_group_;
  Scratch<Terms> terms_;
};

}  // namespace

template <class T>
void gather(Context& context, const Convolution<T>& convolution, op::ConvResult result) {
  const Gather<T> work(context, convolution, result == op::ConvResult::Output);
  if (!context.measuring()) work.run();
}

template void gather(Context&, const Convolution<float>&, op::ConvResult);
template void gather(Context&, const Convolution<double>&, op::ConvResult);

}  // namespace mantissa::cpu
