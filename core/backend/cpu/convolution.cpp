#include "core/backend/cpu/convolution.hpp"

#include "core/backend/cpu/kernels.hpp"

namespace mantissa::cpu {
namespace {

template <class E>
void convolve(Context& context, op::ConvResult result, const Convolution<E>& convolution) {
  constexpr Index min_channels = 8;
  if (result != op::ConvResult::Output && convolution.input.shape.c < min_channels &&
      !convolution.window.is_dilated())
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

template <class E>
void convolve_groups(Context& context, const op::Convolve& op, const Convolution<E>& whole) {
  using T = SumOf<E>;
  const Index groups = whole.input.shape.c / whole.filter.shape.c;
  const GroupCopy<T> input(context, whole.input, groups);
  const GroupCopy<T> output(context, whole.output, groups);
  View<T> filter = whole.filter;
  filter.shape.n /= groups;
  if (context.measuring())
    return convolve<E>(context, op.result,
                       {input.part, filter, output.part, op.window, op.compute_format});

  for (Index group = 0; group < groups; ++group) {
    if (op.result != op::ConvResult::Input) input.move(group, true);
    if (op.result != op::ConvResult::Output) output.move(group, true);
    Context same_workspace = context;
    convolve<E>(same_workspace, op.result,
                {input.part, filter, output.part, op.window, op.compute_format});
    if (op.result == op::ConvResult::Input) input.move(group, false);
    if (op.result == op::ConvResult::Output) output.move(group, false);
    filter.data += filter.shape.elements() * size_of(filter.type);
  }
}

/// A pointwise convolution is a linear layer, with a row for each pixel.
op::MatMul as_matmul(const op::Convolve& op, const Shape& input, Index filters) {
  const Index pixels = input.pixels();
  const Format format = op.compute_format;
  if (op.result == op::ConvResult::Output)
    return {op.input, op.filter, op.output, pixels, filters, input.c, false, true, format};
  if (op.result == op::ConvResult::Input)
    return {op.output, op.filter, op.input, pixels, input.c, filters, false, false, format};
  return {op.output, op.input, op.filter, filters, input.c, pixels, true, false, format};
}

}  // namespace

template <class T>
void ConvolutionKernels<T>::run(Context& context, const op::Convolve& op) {
  const auto input = context.view<T>(op.input);
  const auto filter = context.view<T>(op.filter);
  const bool has_groups = filter.shape.c != input.shape.c;
  if (!has_groups && op.window == Window())
    return MatMulKernels<T>::run(context, as_matmul(op, input.shape, filter.shape.n), op.mean,
                                 op.variance);

  const TensorId image = op.result == op::ConvResult::Output ? op.input : op.output;
  const TensorId other = op.result == op::ConvResult::Filter ? op.input : op.filter;
  with_terms<T>(context, op.compute_format, image, other, [&]<class E>(std::type_identity<E>) {
    const Convolution<E> tensors{
        input,   filter,     context.view<T>(op.output), op.window, op.compute_format,
        op.mean, op.variance};
    has_groups ? convolve_groups(context, op, tensors) : convolve(context, op.result, tensors);
  });
}

template struct ConvolutionKernels<float>;
template struct ConvolutionKernels<double>;

}  // namespace mantissa::cpu
