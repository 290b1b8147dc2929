// A convolution's output and its input's gradient. Each pixel is a sum over the taps that reach the
// other side, and pixels with the same taps share a call of the inner kernel. No pixel depends on
// how the work is cut up.
#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <utility>

#include "core/backend/cpu/channel_moments.hpp"
#include "core/backend/cpu/convolution.hpp"
#include "core/backend/cpu/image_parts.hpp"
#include "core/backend/cpu/panel.hpp"
#include "core/backend/cpu/taps.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index panels_bytes = Index{192} * 1024;
constexpr Index max_panels_bytes = Index{640} * 1024;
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

template <class E>
class Gather {
  using Kernel = Panel<E>;
  using T = SumOf<E>;

 public:
  Gather(Context& context, const Convolution<E>& convolution, bool forward)
      : context_(context),
        kernel_(context),
        window_(convolution.window),
        format_(convolution.compute_format),
        forward_(forward),
        filter_(convolution.filter),
        from_(forward ? convolution.input : convolution.output),
        to_(forward ? convolution.output : convolution.input),
        channels_(terms_in<E>(from_.shape.c)),
        depth_(window_.taps() * channels_),
        columns_(columns_in_group()),
        groups_(ceil_div(to_.shape.c, columns_)),
        parts_(to_.shape, rows_in_part()),
        // With enough groups for all the threads, none is packed twice.
        parts_a_task_(groups_ >= 4 * context.pool().threads() ? parts_.count() : 1),
        tasks_(groups_ * ceil_div(parts_.count(), parts_a_task_)) {
    const Index source_rows = forward
                                  ? (parts_.max_rows() - 1) * window_.y.stride + window_.y.span()
                                  : (parts_.max_rows() + window_.y.span()) / window_.y.stride + 1;
    const Index sources =
        (parts_.max_rows() == to_.shape.h ? parts_.max_images() * from_.shape.h
                                          : std::min(source_rows, from_.shape.h)) *
        from_.shape.w * channels_;
    ys_ = {context.take<Taps>(to_.shape.h),
           static_cast<std::size_t>(context.measuring() ? 0 : to_.shape.h)};
    xs_ = {context.take<Taps>(to_.shape.w),
           static_cast<std::size_t>(context.measuring() ? 0 : to_.shape.w)};
    panels_ = context.take_lanes<E>(tasks_, columns_ * depth_);
    packed_group_ = context.take_lanes<Index>(tasks_, 1);
    terms_ = context.take_lanes<Terms>(tasks_, window_.taps());
    filter_staging_ =
        context.take_lanes<E>(tasks_, forward ? Kernel::width * std::min(depth_, slab) : columns_);
    sources_ = context.take_lanes<E>(tasks_, pixels().is_direct() ? 0 : sources);
    results_ = context.take_lanes<T>(tasks_, to_.is_direct() ? 0 : Kernel::max_rows * columns_);
    if (convolution.mean != no_tensor) moments_.emplace(context, to_, parts_.count(), tasks_);
  }

  const std::optional<ChannelMoments<T>>& moments() const { return moments_; }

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
      for (Index part = parts.begin; part < parts.end; ++part) {
        compute(parts_[part], columns, lane);
        if (!moments_) continue;
        moments_->measure(part, pixels_of(to_.shape, parts_[part].images, parts_[part].rows),
                          columns, lane);
      }
    });
  }

 private:
  /// Terms of a filter that are staged at a time.
  static constexpr Index slab = 256;

  StoredMatrix<E> pixels() const { return {from_, from_.shape.c, format_}; }

  Index columns_in_group() const {
    const Index column_bytes = depth_ * Index{sizeof(E)};
    const Index unit = Kernel::best_columns * column_bytes <= max_panels_bytes
                           ? Kernel::best_columns
                           : Kernel::width;
    const Index fitting = std::max(unit, panels_bytes / column_bytes / unit * unit);
    return round_up(even_tile(to_.shape.c, fitting, unit), Kernel::width);
  }

  Index rows_in_part() const {
    const Index rows = to_.shape.n * to_.shape.h;
    const Index fitting =
        source_bytes / Index{sizeof(E)} * to_.shape.h / (from_.shape.h * from_.shape.w * channels_);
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
    const Index values = filter_.shape.per_item();
    const StoredMatrix<E> matrix(filter_, values, format_);
    // No pair spans two taps, so an odd number of channels is packed tap by tap.
    const Index run = from_.shape.c % values_per_term<E> == 0 ? values : from_.shape.c;
    for_each_piece(filters, Kernel::width, [&](Range some) {
      E* panel = panels_[lane] + (some.begin - filters.begin) * depth_;
      for_each_piece({0, values}, run, [&](Range whole_run) {
        for_each_piece(whole_run, slab * values_per_term<E>, [&](Range part) {
          const Index terms = terms_in<E>(part.size());
          Kernel::transpose(matrix.along(some, part, filter_staging_[lane]), some.size(), terms,
                            panel);
          panel += terms * Kernel::width;
        });
      });
    });
  }

  void pack_channels(Range channels, Index lane) const {
    constexpr Index step = values_per_term<E>;
    const Index filters = from_.shape.c;
    const StoredMatrix<E> matrix(filter_, filter_.shape.per_item(), format_);
    const Index ahead = step * ceil_div(16, window_.taps());
    for_each_piece({0, filters}, step, [&](Range few) {
      for (Index tap = 0; tap < window_.taps(); ++tap) {
        const Range within{tap * to_.shape.c + channels.begin, tap * to_.shape.c + channels.end};
        matrix.prefetch({few.begin + ahead, std::min(filters, few.end + ahead)}, within);
        Kernel::spread(matrix.across(few, within, filter_staging_[lane]).data, channels.size(),
                       panels_[lane] + (tap * channels_ + few.begin / step) * Kernel::width,
                       Kernel::width * depth_);
      }
    });
  }

  std::span<const Terms> terms_for(const Taps& y, const Taps& x, Terms* terms) const {
    const Index channels = channels_;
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
    const Range sources = pixels_of(from_.shape, part.images, rows);
    const E* source = pixels().along(sources, {0, from_.shape.c}, sources_[lane]).data;
    const auto before = [](const Taps& taps, Index row) { return taps.target < row; };
    for_each_class(ys_, [&](std::span<const Taps> all_ys) {
      const std::span ys(std::lower_bound(all_ys.begin(), all_ys.end(), part.rows.begin, before),
                         std::lower_bound(all_ys.begin(), all_ys.end(), part.rows.end, before));
      if (ys.empty()) return;
      for_each_class(xs_, [&](std::span<const Taps> xs) {
        compute_class(part.images, ys, xs, source, sources.begin, columns, lane);
      });
    });
  }

  /// `source` is the pixel number `first_source`.
  void compute_class(Range images, std::span<const Taps> ys, std::span<const Taps> xs,
                     const E* source, Index first_source, Range columns, Index lane) const {
    const typename Kernel::Sum sum{terms_for(ys.front(), xs.front(), terms_[lane])};
    const Shape from = from_.shape;
    const Shape to = to_.shape;
    const bool is_direct = to_.is_direct();
    typename Kernel::Rows rows;
    std::array<Index, Kernel::max_rows> places{};
    const auto flush = [&] {
      kernel_.multiply(rows, sum, panels_[lane], Kernel::width * depth_, columns.size());
      if (!is_direct) store(rows, places, columns.size());
      rows.count = 0;
    };
    for (Index image = images.begin; image < images.end; ++image) {
      for (const Taps& y : ys) {
        const Index from_line = (image * from.h + y.source) * from.w - first_source;
        const Index to_line = (image * to.h + y.target) * to.w * to.c + columns.begin;
        for (const Taps& x : xs) {
          const Index place = places[rows.count] = to_line + x.target * to.c;
          rows.left[rows.count] =
              source + (sum.terms.empty() ? 0 : (from_line + x.source) * channels_);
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
  Kernel kernel_;
  Window window_;
  Format format_;
  bool forward_;
  View<T> filter_, from_, to_;
  Index channels_;  ///< The terms of one source pixel.
  Index depth_;
  Index columns_;  ///< Of a group, whose panels stay in cache.
  Index groups_;
  ImageParts parts_;
  Index parts_a_task_;
  Index tasks_;
  std::span<Taps> ys_, xs_;
  Scratch<E> panels_, filter_staging_, sources_;
  Scratch<T> results_;
  Scratch<Index> packed_group_;
  Scratch<Terms> terms_;
  std::optional<ChannelMoments<T>> moments_;
};

}  // namespace

template <class E>
void gather(Context& context, const Convolution<E>& convolution, op::ConvResult result) {
  const Gather<E> work(context, convolution, result == op::ConvResult::Output);
  if (context.measuring()) return;
  work.run();
  if (const auto& moments = work.moments()) moments->store(convolution.mean, convolution.variance);
}

template void gather(Context&, const Convolution<float>&, op::ConvResult);
template void gather(Context&, const Convolution<double>&, op::ConvResult);
template void gather(Context&, const Convolution<Bf16Pair>&, op::ConvResult);

}  // namespace mantissa::cpu
