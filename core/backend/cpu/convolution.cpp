#include "core/backend/cpu/convolution.hpp"

#include <numeric>

#include "core/backend/cpu/kernels.hpp"

namespace mantissa::cpu {
namespace {

template <class T>
void convolve(Context& context, op::ConvResult result, Convolution<T> convolution) {
  constexpr Index min_channels = 8;
  constexpr Index line = 64;
  auto& [input, filter, output, window, compute_format] = convolution;
  // A pointwise convolution's pixels may be taken in any shape, and short lines would be slow.
  if (window == Window()) {
    const Index width =
        std::max(input.shape.w <= line ? input.shape.w : 1, std::gcd(input.shape.pixels(), line));
    for (Shape* shape : {&input.shape, &output.shape})
      *shape = {1, shape->pixels() / width, width, shape->c};
  }
  if (result != op::ConvResult::Output && input.shape.c < min_channels && !window.is_dilated())
    return result == op::ConvResult::Input ? thin_input_gradient(context, convolution)
                                           : thin_filter_gradient(context, convolution);
  result == op::ConvResult::Filter ? sum_filter_gradient(context, convolution)
                                   : gather(context, convolution, result);
}

/// One group's channels of an image tensor, as a tensor of their own in the workspace.
template <class T>
struct GroupCopy {
  GroupCopy(Context& context, View<T> of, Index groups) : whole(of), part(of) {
    part.shape.c /= groups;
    part.data = context.take<std::byte>(part.shape.elements() * size_of(part.type));
  }

  void move(Index group, bool into_part) const {
    const Index bytes = part.shape.c * size_of(part.type);
    const Index stride = whole.shape.c * size_of(whole.type);
    for (Index pixel = 0; pixel < part.shape.pixels(); ++pixel) {
      std::byte* there = whole.data + pixel * stride + group * bytes;
      std::byte* here = part.data + pixel * bytes;
      std::copy_n(into_part ? there : here, bytes, into_part ? here : there);
    }
  }

  View<T> whole, part;
};

template <class T>
void convolve_groups(Context& context, const op::Convolve& op, const Convolution<T>& whole) {
  const Index groups = whole.input.shape.c / whole.filter.shape.c;
  const GroupCopy<T> input(context, whole.input, groups);
  const GroupCopy<T> output(context, whole.output, groups);
  View<T> filter = whole.filter;
  filter.shape.n /= groups;
  if (context.measuring())
    return convolve<T>(context, op.result,
                       {input.part, filter, output.part, op.window, op.compute_format});

  for (Index group = 0; group < groups; ++group) {
    if (op.result != op::ConvResult::Input) input.move(group, true);
    if (op.result != op::ConvResult::Output) output.move(group, true);
    Context same_workspace = context;
    convolve<T>(same_workspace, op.result,
                {input.part, filter, output.part, op.window, op.compute_format});
    if (op.result == op::ConvResult::Input) input.move(group, false);
    if (op.result == op::ConvResult::Output) output.move(group, false);
    filter.data += filter.shape.elements() * size_of(filter.type);
  }
}

}  // namespace

template <class T>
void ConvolutionKernels<T>::run(Context& context, const op::Convolve& op) {
  const Convolution<T> tensors{context.view<T>(op.input), context.view<T>(op.filter),
                               context.view<T>(op.output), op.window, op.compute_format};
  if (tensors.filter.shape.c == tensors.input.shape.c) {
    convolve(context, op.result, tensors);
  } else {
    convolve_groups(context, op, tensors);
  }
}

template struct ConvolutionKernels<float>;
template struct ConvolutionKernels<double>;

}  // namespace mantissa::cpu
