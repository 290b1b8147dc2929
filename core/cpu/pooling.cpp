// Max-pooling and the average over whole images.
#include <limits>

#include "core/cpu/kernels.hpp"

namespace mantissa::cpu {
namespace {

/// Chunks of exactly one unit each, such as an image row, whatever its length.
Chunks whole_units(const Shape& shape, Index unit) {
  Chunks chunks(shape.elements(), unit);
  chunks.length = unit;
  return chunks;
}

Range row_of(const Shape& shape, Index image, Index row) {
  const Index line = shape.w * shape.c;
  return {(image * shape.h + row) * line, (image * shape.h + row + 1) * line};
}

/// Calls `visit(output offset, input offset, position in the window)` for each pair of pixels
/// that one row of the window joins.
template <class Visit>
void for_each_tap(const Window& window, Index window_row, const Shape& input, const Shape& output,
                  const Visit& visit) {
  for (Index x = 0; x < output.w; ++x) {
    for (Index s = 0; s < window.size; ++s) {
      const Index column = x * window.stride - window.padding + s;
      if (column < 0 || column >= input.w) continue;
      visit(x * input.c, column * input.c, window_row * window.size + s);
    }
  }
}

}  // namespace

template <class T>
void PoolingKernels<T>::run(Context& context, const op::MaxPool& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const auto choice = context.view<T>(op.choice);
  const Index channels = x.shape.c;
  const Chunks rows = whole_units(y.shape, y.shape.w * channels);
  const auto x_staging = context.take_lanes<T>(rows.tasks, x.shape.w * channels);
  const auto y_staging = context.take_lanes<T>(rows.tasks, rows.length);
  const auto choice_staging = context.take_lanes<T>(rows.tasks, rows.length);
  if (context.measuring()) return;

  rows.run(context.pool(), [&](Range row, Index lane) {
    const Index number = row.begin / rows.length;
    const Index top = number % y.shape.h * op.window.stride - op.window.padding;
    T* best = y.target(row, y_staging[lane]);
    T* chosen = choice_staging[lane];
    std::fill_n(best, rows.length, -std::numeric_limits<T>::infinity());
    std::fill_n(chosen, rows.length, T{0});
    for (Index r = std::max<Index>(0, -top); r < std::min(op.window.size, x.shape.h - top); ++r) {
      const T* input = x.read(row_of(x.shape, number / y.shape.h, top + r), x_staging[lane]);
      for_each_tap(op.window, r, x.shape, y.shape, [=](Index out, Index in, Index tap) {
        const auto position = static_cast<T>(tap);
#pragma omp simd
        for (Index c = 0; c < channels; ++c) {
          const T candidate = input[in + c];
          const T old_best = best[out + c];
          const T old_choice = chosen[out + c];
          const bool better = replaces_maximum(candidate, old_best);
          best[out + c] = better ? candidate : old_best;
          chosen[out + c] = better ? position : old_choice;
        }
      });
    }
    y.store(row, best);
    choice.store(row, chosen);
  });
}

template <class T>
void PoolingKernels<T>::run(Context& context, const op::MaxPoolBackward& op) {
  const auto dy = context.view<T>(op.dy);
  const auto dx = context.view<T>(op.dx);
  const auto choice = context.view<T>(op.choice);
  const Index channels = dx.shape.c;
  const Chunks rows = whole_units(dx.shape, dx.shape.w * channels);
  const auto dx_staging = context.take_lanes<T>(rows.tasks, rows.length);
  const auto dy_staging = context.take_lanes<T>(rows.tasks, dy.shape.w * channels);
  const auto choice_staging = context.take_lanes<T>(rows.tasks, dy.shape.w * channels);
  if (context.measuring()) return;

  rows.run(context.pool(), [&](Range row, Index lane) {
    const Index number = row.begin / rows.length;
    T* sum = dx.target(row, dx_staging[lane]);
    std::fill_n(sum, rows.length, T{0});
    for (Index r = 0; r < op.window.size; ++r) {
      const Index top = number % dx.shape.h + op.window.padding - r;
      if (top < 0 || top % op.window.stride != 0 || top / op.window.stride >= dy.shape.h) continue;
      const Range source = row_of(dy.shape, number / dx.shape.h, top / op.window.stride);
      const T* gradient = dy.read(source, dy_staging[lane]);
      const T* chosen = choice.read(source, choice_staging[lane]);
      for_each_tap(op.window, r, dx.shape, dy.shape, [=](Index out, Index in, Index tap) {
        const auto position = static_cast<T>(tap);
#pragma omp simd
        for (Index c = 0; c < channels; ++c) {
          const T value = gradient[out + c];
          sum[in + c] += chosen[out + c] == position ? value : T{0};
        }
      });
    }
    dx.store(row, sum);
  });
}

template <class T>
void PoolingKernels<T>::run(Context& context, const op::AveragePool& op) {
  const auto x = context.view<T>(op.x);
  const Index channels = x.shape.c;
  const Chunks images = whole_units(x.shape, x.shape.per_item());
  const auto staging = context.take_lanes<T>(images.tasks, channels);
  const auto sums = context.take_lanes<T>(images.tasks, channels);
  if (context.measuring()) return;

  const auto pixels = static_cast<T>(x.shape.h * x.shape.w);
  images.run(context.pool(), [&](Range image, Index lane) {
    T* sum = sums[lane];
    std::fill_n(sum, channels, T{0});
    for_each_piece(image, channels, [&](Range pixel) {
      const T* values = x.read(pixel, staging[lane]);
#pragma omp simd
      for (Index c = 0; c < channels; ++c) sum[c] += values[c];
    });
    for (Index c = 0; c < channels; ++c) sum[c] /= pixels;
    const Index first = image.begin / images.length * channels;
    context.view<T>(op.y).store({first, first + channels}, sum);
  });
}

template <class T>
void PoolingKernels<T>::run(Context& context, const op::AveragePoolBackward& op) {
  const auto dx = context.view<T>(op.dx);
  const Index channels = dx.shape.c;
  const Chunks images = whole_units(dx.shape, dx.shape.per_item());
  const auto staging = context.take_lanes<T>(images.tasks, channels);
  if (context.measuring()) return;

  const auto pixels = static_cast<T>(dx.shape.h * dx.shape.w);
  images.run(context.pool(), [&](Range image, Index lane) {
    T* share = staging[lane];
    const Index first = image.begin / images.length * channels;
    context.view<T>(op.dy).load({first, first + channels}, share);
    for (Index c = 0; c < channels; ++c) share[c] /= pixels;
    for_each_piece(image, channels, [&](Range pixel) { dx.store(pixel, share); });
  });
}

template struct PoolingKernels<float>;
template struct PoolingKernels<double>;

}  // namespace mantissa::cpu
