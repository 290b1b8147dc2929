// The general ops: any function of broadcast operands, reductions over any axes, and dropout.
#include "cuda/kernels/strided.cuh"

namespace mantissa::cuda {
namespace {

constexpr int strided_width = 4;

template <class T, int N>
struct PointwiseKernel {
  Function function;
  int gradient_of;
  Index count;
  StridedValues<T> out, a, b, c, dy;

  __device__ void operator()() const {
    for (Index i = thread_in_grid() * N; i < count; i += threads_in_grid() * N) {
      const auto first = a.template load<N>(i);
      const auto second = b.template load<N>(i);
      const auto third = c.template load<N>(i);
      const auto gradient = dy.template load<N>(i);
      out.store(i, pack_of<N>([&](int lane) {
                  return gradient_of < 0
                             ? function_value(function, first[lane], second[lane], third[lane])
                             : function_gradient(function, gradient_of, first[lane], second[lane],
                                                 third[lane], gradient[lane]);
                }));
    }
  }
};

template <class T, int N>
struct DropoutKernel {
  op::DropoutMask mask;
  const StepClock* clock;
  Index count;
  StridedValues<T> x, y;
  GpuWalk places;

  __device__ void operator()() const {
    const op::MaskDraws<T> draws(mask, clock);
    for (Index i = thread_in_grid() * N; i < count; i += threads_in_grid() * N) {
      const auto values = x.template load<N>(i);
      y.store(i, pack_of<N>(
                     [&](int lane) { return values[lane] * draws.factor(places.at(i + lane)); }));
    }
  }
};

template <class T>
__device__ T reduced(op::Reduction kind, T total, T value) {
  return kind == op::Reduction::Sum ? total + value
                                    : function_value(Function::Maximum, total, value, T{0});
}

/// A thread reduces every `parts`th term of one output. Neighbours read neighbouring values.
template <class T>
struct ReducePartsKernel {
  op::Reduction kind;
  Values x;
  GpuWalk kept, terms;
  Index outputs, count, parts;
  bool reduces_innermost;
  T* partials;  ///< (parts, outputs)

  __device__ void operator()() const {
    for (Index i = thread_in_grid(); i < outputs * parts; i += threads_in_grid()) {
      const Index output = reduces_innermost ? i / parts : i % outputs;
      const Index part = reduces_innermost ? i % parts : i / outputs;
      const Index first = kept.at(output);
      T total = kind == op::Reduction::Sum ? 0 : -std::numeric_limits<T>::infinity();
      for (Index term = part; term < count; term += parts)
        total = reduced(kind, total, load_any<T, 1>(x, first + terms.at(term))[0]);
      partials[part * outputs + output] = total;
    }
  }
};

template <class T>
struct ReduceTotalsKernel {
  op::Reduction kind;
  const T* partials;
  Index outputs, parts;
  double factor;
  StridedValues<T> out;

  __device__ void operator()() const {
    for (Index output = thread_in_grid(); output < outputs; output += threads_in_grid()) {
      double total = partials[output];
      for (Index part = 1; part < parts; ++part)
        total = reduced<double>(kind, total, partials[part * outputs + output]);
      out.store(output, Pack<T, 1>{static_cast<T>(total * factor)});
    }
  }
};

/// Calls `visit` with the op's compute type.
template <class Visit>
void with_compute_type(const Binding& binding, const Op& op, const Visit& visit) {
  with_wide(computes_in_double(binding.program().tensors, op) ? DType::F64 : DType::F32, visit);
}

/// Calls `visit` with the widest `Width` that all these tensors allow.
template <class Visit, class... T>
void with_common_width(const Visit& visit, const StridedValues<T>&... tensors) {
  if ((tensors.walk.has_packs_of(strided_width) && ...)) {
    visit(Width<strided_width>{});
  } else {
    visit(Width<1>{});
  }
}

}  // namespace

void bind(Binding& binding, const op::Map& op) {
  const AxisOrder axes = memory_order(op.out.strides);
  const Index count = Walk(op.extents, axes, op.out).count();
  with_compute_type(binding, op, [&]<class T>(std::type_identity<T>) {
    const auto strided = [&](const Strided& of) {
      return StridedValues<T>(binding, op.extents, axes, of);
    };
    const auto out = strided(op.out);
    const auto a = strided(op.operands[0]);
    const auto b = strided(op.operands[1]);
    const auto c = strided(op.operands[2]);
    const auto dy = strided(op.dy);
    with_common_width(
        [&]<int N>(Width<N>) {
          add_kernel(binding, grid_for(binding, count / N),
                     PointwiseKernel<T, N>{op.function, op.gradient_of, count, out, a, b, c, dy});
        },
        out, a, b, c, dy);
  });
}

void bind(Binding& binding, const op::Dropout& op) {
  const AxisOrder axes = memory_order(op.y.strides);
  const Walk places(op.extents, axes, {.strides = row_major_strides(op.extents)});
  with_compute_type(binding, op, [&]<class T>(std::type_identity<T>) {
    const StridedValues<T> x(binding, op.extents, axes, op.x);
    const StridedValues<T> y(binding, op.extents, axes, op.y);
    with_common_width(
        [&]<int N>(Width<N>) {
          add_kernel(binding, grid_for(binding, places.count() / N),
                     DropoutKernel<T, N>{op.mask, binding.data<StepClock>(op.mask.clock),
                                         places.count(), x, y, GpuWalk(places)});
        },
        x, y);
  });
}

void bind(Binding& binding, const op::Reduce& op) {
  constexpr Index min_terms = 8;
  constexpr Index max_parts = 1024;
  const ReducedAxes axes(op.extents, op.x, op.out);
  const Walk kept(op.extents, axes.kept, op.x);
  const Walk terms(op.extents, axes.reduced, {.strides = op.x.strides});
  const Index outputs = kept.count();
  const Index wanted =
      std::max<Index>(axes.reduces_innermost ? warp_threads : 1,
                      ceil_div(4 * binding.multiprocessors() * block_threads, outputs));
  const Index parts = std::min({wanted, ceil_div(terms.count(), min_terms), max_parts});
  with_compute_type(binding, op, [&]<class T>(std::type_identity<T>) {
    T* partials = binding.take<T>(outputs * parts);
    add_kernel(
        binding, grid_for(binding, outputs * parts),
        ReducePartsKernel<T>{op.kind, binding.values(op.x.tensor), GpuWalk(kept), GpuWalk(terms),
                             outputs, terms.count(), parts, axes.reduces_innermost, partials});
    add_kernel(binding, grid_for(binding, outputs),
               ReduceTotalsKernel<T>{op.kind,
                                     partials,
                                     outputs,
                                     parts,
                                     op.factor,
                                     {binding, op.extents, axes.kept, op.out}});
  });
}

}  // namespace mantissa::cuda
