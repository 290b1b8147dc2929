// Ops that apply one pixel's worth of values to many pixels: a bias, and squeeze-excite's gate.
#include "core/backend/cpu/activation.hpp"
#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/rows.hpp"

namespace mantissa::cpu {
namespace {

/// y = activation(rule(x, term)), where `terms` has a pixel for each image, or one for all.
template <class T, class Rule>
void broadcast(Context& context, TensorId from, TensorId terms, TensorId to, const Rule& rule,
               Activation activation = Activation::Identity) {
  const auto x = context.view<T>(from);
  const auto y = context.view<T>(to);
  const auto each = context.view<T>(terms);
  const Index channels = x.shape.c;
  const Chunks rows = whole_units(x.shape, x.shape.w * channels);
  const auto staging = context.take_lanes<T>(rows.tasks, rows.length);
  const auto term_staging = context.take_lanes<T>(rows.tasks, channels);
  if (context.measuring()) return;

  rows.run(context.pool(), [&](Range row, Index lane) {
    const Index first = row.begin / x.shape.per_item() % each.shape.n * channels;
    const T* term = each.read({first, first + channels}, term_staging[lane]);
    const T* values = x.read(row, staging[lane]);
    T* result = y.target(row, staging[lane]);
    for (Index pixel = 0; pixel < rows.length; pixel += channels) {
#pragma omp simd
      for (Index c = 0; c < channels; ++c) result[pixel + c] = rule(values[pixel + c], term[c]);
    }
    round_and_activate(activation, y, result, rows.length);
    y.store(row, result);
  });
}

}  // namespace

template <class T>
void BroadcastKernels<T>::run(Context& context, const op::AddBias& op) {
  broadcast<T>(context, op.x, op.bias, op.y, std::plus<T>{}, op.activation);
}

template <class T>
void BroadcastKernels<T>::run(Context& context, const op::ScaleChannels& op) {
  broadcast<T>(context, op.x, op.gate, op.y, std::multiplies<T>{});
}

template <class T>
void BroadcastKernels<T>::run(Context& context, const op::GateGradient& op) {
  const auto x = context.view<T>(op.x);
  const auto dy = context.view<T>(op.dy);
  const Index channels = x.shape.c;
  const Index line = x.shape.w * channels;
  const Chunks images = whole_units(x.shape, x.shape.per_item());
  const auto x_staging = context.take_lanes<T>(images.tasks, line);
  const auto dy_staging = context.take_lanes<T>(images.tasks, line);
  const auto sums = context.take_lanes<T>(images.tasks, channels);
  if (context.measuring()) return;

  images.run(context.pool(), [&](Range image, Index lane) {
    T* sum = sums[lane];
    std::fill_n(sum, channels, T{0});
    for_each_piece(image, line, [&](Range row) {
      const T* values = x.read(row, x_staging[lane]);
      const T* gradient = dy.read(row, dy_staging[lane]);
      for (Index pixel = 0; pixel < line; pixel += channels) {
#pragma omp simd
        for (Index c = 0; c < channels; ++c) sum[c] += values[pixel + c] * gradient[pixel + c];
      }
    });
    const Index first = image.begin / images.length * channels;
    context.view<T>(op.dgate).store({first, first + channels}, sum);
  });
}

template struct BroadcastKernels<float>;
template struct BroadcastKernels<double>;

}  // namespace mantissa::cpu
