// The general ops: any function of broadcast operands, reductions over any axes, and dropout.
#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/strided_view.hpp"

namespace mantissa::cpu {
namespace {

/// a, b, c and dy.
template <class T>
using Operands = std::array<const T*, 4>;

/// With the function known, the compiler keeps only its case, and vectorises the simple ones.
template <class T, std::size_t Number>
[[gnu::flatten]] void map_run(int gradient_of, Operands<T> in, T* out, Index count) {
  constexpr auto function = static_cast<Function>(Number);
  const T* a = in[0];
  const T* b = in[1];
  const T* c = in[2];
  const T* dy = in[3];
  if (gradient_of < 0) {  // NOLINT(bugprone-branch-clone): it does not look inside the pragmas
#pragma omp simd
    for (Index i = 0; i < count; ++i) out[i] = function_value(function, a[i], b[i], c[i]);
  } else if (gradient_of == 0) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) out[i] = first_gradient(function, a[i], b[i], c[i], dy[i]);
  } else {
#pragma omp simd
    for (Index i = 0; i < count; ++i)
      out[i] = function_gradient(function, gradient_of, a[i], b[i], c[i], dy[i]);
  }
}

template <class T, std::size_t... Numbers>
constexpr auto map_runs(std::index_sequence<Numbers...> /*functions*/) {
  return std::array{&map_run<T, Numbers>...};
}

/// Sums are in double, since a general reduction may be very long.
template <class T>
double combined(op::Reduction kind, double total, T value) {
  return kind == op::Reduction::Sum ? total + value
                                    : function_value<double>(Function::Maximum, total, value, 0);
}

AxisOrder joined(AxisOrder slow, const AxisOrder& fast) {
  slow.insert(slow.end(), fast.begin(), fast.end());
  return slow;
}

}  // namespace

template <class T>
void StridedKernels<T>::run(Context& context, const op::Map& op) {
  const AxisOrder axes = memory_order(op.out.strides);
  const auto view = [&](const Strided& of) {
    return StridedView<T>(context, op.extents, axes, of);
  };
  const StridedView<T> out = view(op.out);
  const std::array inputs{view(op.operands[0]), view(op.operands[1]), view(op.operands[2]),
                          view(op.dy)};
  const Chunks chunks(out.count());
  const auto staging =
      context.take_lanes<T>(chunks.tasks, (std::ssize(inputs) + 1) * chunks.length);
  if (context.measuring()) return;

  constexpr auto runs = map_runs<T>(std::make_index_sequence<function_table.size()>());
  const auto apply = runs.at(static_cast<std::size_t>(op.function));
  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    if (op.function == Function::Copy && op.gradient_of < 0)
      return out.store(chunk, inputs[0].read(chunk, staging[lane]));
    Operands<T> in{};
    for (Index i = 0; i < std::ssize(in); ++i)
      in[i] = inputs[i].read(chunk, staging[lane] + (i + 1) * chunks.length);
    T* values = out.target(chunk, staging[lane]);
    apply(op.gradient_of, in, values, chunk.size());
    out.store(chunk, values);
  });
}

template <class T>
void StridedKernels<T>::run(Context& context, const op::Reduce& op) {
  constexpr Index length = 256;
  const ReducedAxes axes(op.extents, op.x, op.out);
  const bool is_inner = axes.reduces_innermost;
  const StridedView<T> out(context, op.extents, axes.kept, op.out);
  const StridedView<T> x(
      context, op.extents,
      is_inner ? joined(axes.kept, axes.reduced) : joined(axes.reduced, axes.kept), op.x);
  const Range outputs{0, out.count()};
  const Index terms = x.count() / outputs.size();
  const Index group = is_inner ? std::clamp<Index>(Chunks::min_task / terms, 1, length) : length;
  const Index tasks = outputs.pieces(group);
  const auto staging = context.take_lanes<T>(tasks, length);
  const auto all_totals = context.take_lanes<double>(tasks, length);
  if (context.measuring()) return;

  context.pool().run(tasks, [&](Index task, Index lane) {
    const Range some = outputs.piece(task, group);
    double* totals = all_totals[lane];
    std::fill_n(totals, some.size(), op.kind == op::Reduction::Sum ? 0 : -HUGE_VAL);
    for (Index i = 0; is_inner && i < some.size(); ++i) {
      for_each_piece({(some.begin + i) * terms, (some.begin + i + 1) * terms}, length,
                     [&](Range piece) {
                       const T* values = x.read(piece, staging[lane]);
                       double total = totals[i];
                       for (Index term = 0; term < piece.size(); ++term)
                         total = combined(op.kind, total, values[term]);
                       totals[i] = total;
                     });
    }
    for (Index term = 0; !is_inner && term < terms; ++term) {
      const T* values =
          x.read({term * outputs.end + some.begin, term * outputs.end + some.end}, staging[lane]);
      for (Index i = 0; i < some.size(); ++i) totals[i] = combined(op.kind, totals[i], values[i]);
    }
    for (Index i = 0; i < some.size(); ++i)
      staging[lane][i] = static_cast<T>(totals[i] * op.factor);
    out.store(some, staging[lane]);
  });
}

template <class T>
void StridedKernels<T>::run(Context& context, const op::Dropout& op) {
  const AxisOrder axes = memory_order(op.y.strides);
  const StridedView<T> x(context, op.extents, axes, op.x);
  const StridedView<T> y(context, op.extents, axes, op.y);
  const Chunks chunks(y.count());
  const auto staging = context.take_lanes<T>(chunks.tasks, chunks.length);
  if (context.measuring()) return;

  const Walk places(op.extents, axes, {.strides = row_major_strides(op.extents)});
  const op::MaskDraws<T> draws(op.mask, context.clock(op.mask.clock));
  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    const T* from = x.read(chunk, staging[lane]);
    T* to = y.target(chunk, staging[lane]);
    for_each_stretch(places, chunk, [&](Index position, Index count, Index place) {
      const Index first = position - chunk.begin;
      for (Index i = 0; i < count; ++i)
        to[first + i] = from[first + i] * draws.factor(place + i * places.strides[0]);
    });
    y.store(chunk, to);
  });
}

template struct StridedKernels<float>;
template struct StridedKernels<double>;

}  // namespace mantissa::cpu
