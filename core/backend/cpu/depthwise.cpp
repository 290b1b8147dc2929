// Depthwise convolution, directly: it has too little arithmetic for a matmul.
#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/rows.hpp"

namespace mantissa::cpu {
namespace {

template <class T>
void add_matmuls(T* sum, const T* a, const T* b, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) sum[i] += a[i] * b[i];
}

/// The filter tap by tap, so that its channels lie as a pixel's do.
template <class T>
void load_taps(View<T> filter, Index taps, Index channels, T* staging, T* by_tap) {
  if (filter.data == nullptr) {
    std::fill_n(by_tap, taps * channels, 1 / static_cast<T>(taps));
    return;
  }
  const T* by_channel = filter.read({0, taps * channels}, staging);
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index c = 0; c < channels; ++c) by_tap[tap * channels + c] = by_channel[c * taps + tap];
  }
}

template <class T>
void filter_images(Context& context, const op::Depthwise& op) {
  const bool forward = op.result == op::ConvResult::Output;
  const Shape input = context.tensor(op.input).shape;
  const Shape output = context.tensor(op.output).shape;
  const auto from = context.view<T>(forward ? op.input : op.output);
  const auto to = context.view<T>(forward ? op.output : op.input);
  const Index channels = input.c;
  const Index taps = op.window.taps();
  const Chunks rows = whole_units(to.shape, to.shape.w * channels);
  T* filter_staging = context.take<T>(taps * channels);
  T* filter = context.take<T>(taps * channels);
  const auto from_staging = context.take_lanes<T>(rows.tasks, from.shape.w * channels);
  const auto to_staging = context.take_lanes<T>(rows.tasks, rows.length);
  if (context.measuring()) return;

  load_taps(context.view<T>(op.filter), taps, channels, filter_staging, filter);
  rows.run(context.pool(), [&](Range row, Index lane) {
    T* sum = to.target(row, to_staging[lane]);
    std::fill_n(sum, rows.length, T{0});
    const auto add_row = [&](Index window_row, Range source) {
      const T* values = from.read(source, from_staging[lane]);
      for_each_tap(op.window, window_row, input, output, [=](Index out, Index in, Index tap) {
        add_matmuls(sum + (forward ? out : in), values + (forward ? in : out),
                    filter + tap * channels, channels);
      });
    };
    if (forward) {
      for_each_row_under(op.window, row.begin / rows.length, input, output, add_row);
    } else {
      for_each_row_over(op.window, row.begin / rows.length, input, output, add_row);
    }
    to.store(row, sum);
  });
}

template <class T>
void filter_gradient(Context& context, const op::Depthwise& op) {
  const auto x = context.view<T>(op.input);
  const auto dy = context.view<T>(op.output);
  const Index channels = x.shape.c;
  const Index taps = op.window.taps();
  const Index count = taps * channels;
  const Range rows{0, dy.shape.n * dy.shape.h};
  const Index task_rows = ceil_div(rows.size(), 4 * context.pool().threads());
  const Index tasks = rows.pieces(task_rows);
  const auto totals = context.take_each<T>(tasks, count);
  T* by_channel = context.take<T>(count);
  const auto x_staging = context.take_lanes<T>(tasks, x.shape.w * channels);
  const auto dy_staging = context.take_lanes<T>(tasks, dy.shape.w * channels);
  if (context.measuring()) return;

  context.pool().run(tasks, [&](Index task, Index lane) {
    T* sum = totals[task];
    std::fill_n(sum, count, T{0});
    for_each_piece(rows.piece(task, task_rows), 1, [&](Range row) {
      const T* gradient = dy.read(row_of(dy.shape, 0, row.begin), dy_staging[lane]);
      for_each_row_under(
          op.window, row.begin, x.shape, dy.shape, [&](Index window_row, Range source) {
            const T* values = x.read(source, x_staging[lane]);
            for_each_tap(op.window, window_row, x.shape, dy.shape,
                         [=](Index out, Index in, Index tap) {
                           add_matmuls(sum + tap * channels, values + in, gradient + out, channels);
                         });
          });
    });
  });
  for (Index task = 1; task < tasks; ++task) add_to(totals[0], totals[task], count);
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index c = 0; c < channels; ++c) by_channel[c * taps + tap] = totals[0][tap * channels + c];
  }
  context.view<T>(op.filter).store({0, count}, by_channel);
}

}  // namespace

template <class T>
void DepthwiseKernels<T>::run(Context& context, const op::Depthwise& op) {
  if (op.result == op::ConvResult::Filter) {
    filter_gradient<T>(context, op);
  } else {
    filter_images<T>(context, op);
  }
}

template struct DepthwiseKernels<float>;
template struct DepthwiseKernels<double>;

}  // namespace mantissa::cpu
