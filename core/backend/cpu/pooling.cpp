// Max-pooling and the average over whole images.
#include <limits>

#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/rows.hpp"

namespace mantissa::cpu {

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
    T* best = y.target(row, y_staging[lane]);
    T* chosen = choice_staging[lane];
    std::fill_n(best, rows.length, -std::numeric_limits<T>::infinity());
    std::fill_n(chosen, rows.length, T{0});
    for_each_row_under(
        op.window, row.begin / rows.length, x.shape, y.shape, [&](Index r, Range source) {
          const T* input = x.read(source, x_staging[lane]);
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
        });
    if (x.type != y.type) y.round(best, rows.length);
    y.store_exact(row, best);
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
    T* sum = dx.target(row, dx_staging[lane]);
    std::fill_n(sum, rows.length, T{0});
    for_each_row_over(
        op.window, row.begin / rows.length, dx.shape, dy.shape, [&](Index r, Range source) {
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
        });
    // Unless windows overlap, each value is one of dy's.
    const bool overlaps =
        op.window.y.stride < op.window.y.span() || op.window.x.stride < op.window.x.span();
    if (overlaps || dx.type != dy.type) dx.round(sum, rows.length);
    dx.store_exact(row, sum);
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
