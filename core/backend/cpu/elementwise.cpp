// Ops that treat every element alike.
#include "core/backend/cpu/activation.hpp"
#include "core/backend/cpu/kernels.hpp"

namespace mantissa::cpu {
namespace {

/// Calls `apply(a, b, out, count)` on matching chunks. `b` is null if there is no second input.
template <class T, class Apply>
void map_chunks(Context& context, TensorId first, TensorId second, TensorId result,
                const Apply& apply) {
  const auto a = context.view<T>(first);
  const auto b = context.view<T>(second);
  const auto out = context.view<T>(result);
  const Chunks chunks(out.shape.elements());
  const auto a_staging = context.take_lanes<T>(chunks.tasks, chunks.length);
  const auto b_staging = context.take_lanes<T>(chunks.tasks, chunks.length);
  if (context.measuring()) return;

  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    T* values = out.target(chunk, a_staging[lane]);
    apply(a.read(chunk, a_staging[lane]),
          second == no_tensor ? nullptr : b.read(chunk, b_staging[lane]), values, chunk.size());
    out.store(chunk, values);
  });
}

template <class T>
float greatest_finite(Context& context, TensorId id) {
  const auto x = context.view<T>(id);
  const Chunks chunks(x.shape.elements());
  const auto staging = context.take_lanes<T>(chunks.tasks, chunks.length);
  auto* by_task = context.take<float>(chunks.tasks);
  if (context.measuring()) return 0;

  context.pool().run(chunks.tasks, [&](Index task, Index lane) {
    float greatest = 0;
    chunks.for_each_in(task, [&](Range chunk) {
      const T* values = x.read(chunk, staging[lane]);
      float found = 0;
#pragma omp simd reduction(max : found)
      for (Index i = 0; i < chunk.size(); ++i) {
        const float magnitude = finite_magnitude(static_cast<float>(values[i]));
        found = magnitude > found ? magnitude : found;
      }
      greatest = std::max(greatest, found);
    });
    by_task[task] = greatest;
  });
  return *std::max_element(by_task, by_task + chunks.tasks);
}

template <class T>
void cast(Context& context, const op::Convert& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const Chunks chunks(y.shape.elements());
  const auto staging = context.take_lanes<T>(chunks.tasks, chunks.length);
  if (context.measuring()) return;

  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    y.store(chunk, x.read(chunk, y.target(chunk, staging[lane])));
  });
}

template <class T>
void convert_by_channel(Context& context, const op::Convert& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const Chunks chunks(y.shape.elements());
  const auto staging = context.take_lanes<T>(chunks.tasks, chunks.length);
  if (context.measuring()) return;

  const Index channels = y.shape.c;
  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    T* to = y.target(chunk, staging[lane]);
    const T* from = x.read(chunk, staging[lane]);
    for (Index first = 0; first < channels; ++first) {
      const auto divisor = static_cast<T>(op.divisors[(chunk.begin + first) % channels]);
      const auto offset = static_cast<T>(op.offsets[(chunk.begin + first) % channels]);
      for (Index i = first; i < chunk.size(); i += channels) to[i] = from[i] / divisor + offset;
    }
    y.store(chunk, to);
  });
}

}  // namespace

template <class T>
void ElementwiseKernels<T>::run(Context& context, const op::Convert& op) {
  if (!op.divisors.empty()) return convert_by_channel<T>(context, op);
  if (op.divisor == 1 && op.offset == 0) return cast<T>(context, op);
  const auto divisor = static_cast<T>(op.divisor);
  const auto offset = static_cast<T>(op.offset);
  map_chunks<T>(context, op.x, no_tensor, op.y, [=](const T* x, const T*, T* y, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) y[i] = x[i] / divisor + offset;
  });
}

template <class T>
void ElementwiseKernels<T>::run(Context& context, const op::Quantize& op) {
  const Rounder rounder(info(op.format));
  const float scale = op.scaled ? rounder.scale_for(greatest_finite<T>(context, op.x)) : 1;
  map_chunks<T>(context, op.x, no_tensor, op.y, [=](const T* x, const T*, T* y, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i)
      y[i] = rounder.nearest(static_cast<float>(x[i]) * scale) / scale;
  });
}

template <class T>
void ElementwiseKernels<T>::run(Context& context, const op::Add& op) {
  map_chunks<T>(context, op.a, op.b, op.sum, [](const T* a, const T* b, T* sum, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) sum[i] = a[i] + b[i];
  });
}

template <class T>
void ElementwiseKernels<T>::run(Context& context, const op::Activate& op) {
  map_chunks<T>(context, op.x, no_tensor, op.y, [&](const T* x, const T*, T* y, Index count) {
    activate_run(op.activation, x, y, count);
  });
}

template <class T>
void ElementwiseKernels<T>::run(Context& context, const op::ActivateBackward& op) {
  map_chunks<T>(context, op.kept, op.dy, op.dx,
                [&](const T* kept, const T* dy, T* dx, Index count) {
                  activation_gradient_run(op.activation, kept, dy, dx, count);
                });
}

template struct ElementwiseKernels<float>;
template struct ElementwiseKernels<double>;

}  // namespace mantissa::cpu
