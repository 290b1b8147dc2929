#include "core/graph/ops/matmul.hpp"

#include "core/graph/ops/shape_checks.hpp"

namespace mantissa::ops {
namespace {

constexpr std::size_t x_input = 0;
constexpr std::size_t weight_input = 1;
constexpr std::size_t bias_input = 2;

void require_bias(std::span<const Dims> inputs, Index outputs) {
  if (inputs.size() <= bias_input) return;
  require(inputs[bias_input] == Dims{outputs}, "its bias is {}, but it has {} outputs",
          to_text(inputs[bias_input]), outputs);
}

std::string_view bias_argument(std::span<const Dims> inputs) {
  return inputs.size() > bias_input ? "" : ", bias=False";
}

}  // namespace

Op WeightedOp::Kernel::make(op::ConvResult result, TensorId x, TensorId w, TensorId y,
                            Format format) const {
  using enum op::ConvResult;
  if (matrices) {
    const auto [rows, inputs, outputs, is_flipped] = *matrices;
    if (result == Output)
      return op::MatMul{x, w, y, rows, outputs, inputs, false, !is_flipped, format};
    if (result == Input)
      return op::MatMul{y, w, x, rows, inputs, outputs, false, is_flipped, format};
    return is_flipped ? op::MatMul{x, y, w, inputs, outputs, rows, true, false, format}
                      : op::MatMul{y, x, w, outputs, inputs, rows, true, false, format};
  }
  // A transposed convolution is the input gradient of the opposite convolution.
  if (is_transposed) {
    std::swap(x, y);
    if (result != Filter) result = result == Output ? Input : Output;
  }
  if (is_depthwise) return op::Depthwise{result, x, w, y, window};
  return op::Convolve{result, x, w, y, window, format};
}

Precision WeightedOp::precision() const {
  return {{Use::Operand, Use::Weight, Use::Bias}, {Result::MatmulSum}};
}

Cost WeightedOp::cost(std::span<const Dims> inputs) const {
  Cost cost = kernel_cost(inputs);
  const double biases = inputs.size() > bias_input ? 1 : 0;
  // Autocast casts each parameter, and its gradient back.
  cost.work += {.other_values = 2 * biases * count_of(output_dims(inputs)),
                .ops = biases,
                .casts = 2 * (1 + biases)};
  return cost;
}

void WeightedOp::lower(Lowering& to) const {
  const Kernel forward = kernel(to.input_dims());
  const TensorId bias = to.input(bias_input);
  const bool adds_bias_apart = bias != no_tensor && !forward.matrices;
  const TensorId sums = adds_bias_apart ? to.temporary() : to.output();
  Op op = forward.make(op::ConvResult::Output, to.input(x_input), to.input(weight_input), sums,
                       to.compute_format());
  if (auto* matmul = std::get_if<op::MatMul>(&op)) matmul->bias = bias;
  to.emit(std::move(op));
  if (adds_bias_apart) to.emit(op::AddBias{sums, bias, to.output()}, " bias");
}

void WeightedOp::gradient(Backprop& back) const {
  const std::vector<Dims> dims = back.input_dims();
  const std::vector<ValueId>& inputs = back.forward().inputs;
  const Kernel each = kernel(dims);
  if (back.wants(weight_input)) {
    GradientOp op(name() + ".weight_gradient",
                  {{Use::Operand, Use::GradientOperand}, {Result::MatmulSum}}, kernel_cost(dims),
                  [each](Lowering& to) {
                    to.emit(each.make(op::ConvResult::Filter, to.input(0), to.output(), to.input(1),
                                      to.compute_format()));
                  });
    op.may_recompute_input = !each.matrices;  // Images are large enough to be worth it.
    back.emit(std::move(op), {inputs[x_input], back.dy()}, {weight_input}, " weight gradient");
  }
  if (back.wants(bias_input)) {
    const double y = count_of(output_dims(dims));
    back.emit({"channel_sum",
               {{Use::Activation}, {Result::MatmulSum}},
               Cost::memory_bound(y, y, 0),  // PyTorch launches it with the weight's gradient.
               [](Lowering& to) {
                 to.emit(op::ChannelSum{to.input(0), to.output()});
               }},
              {back.dy()}, {bias_input}, " bias gradient");
  }
  if (back.wants(x_input)) {
    back.emit({name() + ".input_gradient",
               {{Use::GradientOperand, Use::Weight}, {Result::MatmulSum}},
               kernel_cost(dims),
               [each](Lowering& to) {
                 to.emit(each.make(op::ConvResult::Input, to.output(), to.input(1), to.input(0),
                                   to.compute_format()));
               }},
              {back.dy(), inputs[weight_input]}, {x_input});
  }
}

std::string Linear::pytorch_module(std::span<const Dims> inputs) const {
  const Dims& weight = inputs[weight_input];
  return fmt::format("nn.Linear({}, {}{})", weight[1], weight[0], bias_argument(inputs));
}

std::vector<Output> Linear::infer(std::span<const Dims> inputs) const {
  Dims dims = inputs[x_input];
  const Dims& weight = inputs[weight_input];
  require(dims.size() >= 2 && weight.size() == 2 && weight[1] == dims.back(),
          "its weight of {} does not fit its input of {}", to_text(weight), to_text(dims));
  require_bias(inputs, weight[0]);
  dims.back() = weight[0];
  return {{dims}};
}

WeightedOp::Kernel Linear::kernel(std::span<const Dims> inputs) const {
  const Dims& weight = inputs[weight_input];
  return {Matrices{numel(inputs[x_input]) / weight[1], weight[1], weight[0]}};
}

Cost Linear::kernel_cost(std::span<const Dims> inputs) const {
  const Dims& weight = inputs[weight_input];
  const double x = count_of(inputs[x_input]);
  const double flops = 2 * x * static_cast<double>(weight[0]);
  return {flops,
          {.matmul_flops = flops,
           .matmul_values = x + count_of(weight) + count_of(output_dims(inputs)),
           .ops = 1,
           .matmuls = 1}};
}

std::string Convolution::name() const {
  return fmt::format("{}[{}{}]", attributes_.transposed ? "conv_transpose2d" : "conv2d",
                     window_text(attributes_.window),
                     attributes_.groups > 1 ? fmt::format(", groups {}", attributes_.groups) : "");
}

std::string Convolution::pytorch_module(std::span<const Dims> inputs) const {
  const auto& [window, groups, transposed, output_padding] = attributes_;
  return fmt::format("nn.Conv{}2d({}, {}, {}{}{}{})", transposed ? "Transpose" : "",
                     inputs[x_input][1], output_dims(inputs)[1], window_arguments(window, 1),
                     python_argument("output_padding", output_padding, 0),
                     python_argument("groups", groups, 1), bias_argument(inputs));
}

std::vector<Output> Convolution::infer(std::span<const Dims> inputs) const {
  const auto& [window, groups, transposed, output_padding] = attributes_;
  const Dims& x = inputs[x_input];
  const Dims& weight = inputs[weight_input];
  require_images(x);
  require(weight.size() == 4 && weight[0] % groups == 0 && weight[2] == window.size &&
              weight[3] == window.size && x[1] == (transposed ? weight[0] : weight[1] * groups),
          "its weight of {} does not fit its input of {}", to_text(weight), to_text(x));
  require(window.padding < window.size, "its padding of {} must be less than its kernel of {}",
          window.padding, window.size);
  require(output_padding < window.stride,
          "its output padding of {} must be less than its stride of {}", output_padding,
          window.stride);
  const Dims y = transposed
                     ? Dims{x[0], weight[1] * groups, window.input_extent(x[2]) + output_padding,
                            window.input_extent(x[3]) + output_padding}
                     : windowed(x, window, weight[0]);
  require(y[2] > 0 && y[3] > 0, "its padding of {} leaves no output", window.padding);
  require_bias(inputs, y[1]);
  return {{y}};
}

WeightedOp::Kernel Convolution::kernel(std::span<const Dims> inputs) const {
  const auto& [window, groups, transposed, output_padding] = attributes_;
  const Dims& x = inputs[x_input];
  const Dims y = output_dims(inputs);
  Kernel kernel{{}, window, transposed, is_depthwise(inputs[weight_input])};
  // A filter that covers its whole image, with one pixel on the other side, is a plain matrix. A
  // matmul has a bias for each output value, though, and a transposed convolution for each channel.
  const Dims& image = transposed ? y : x;
  if (groups == 1 && window.padding == 0 && image[2] == window.size && image[3] == window.size &&
      (!transposed || inputs.size() <= bias_input))
    kernel.matrices = {x[0], numel(x) / x[0], numel(y) / y[0], transposed};
  return kernel;
}

Cost Convolution::kernel_cost(std::span<const Dims> inputs) const {
  const Dims& x = inputs[x_input];
  const Dims& weight = inputs[weight_input];
  const Dims y = output_dims(inputs);
  const Dims& slid_over = attributes_.transposed ? x : y;
  const double flops = 2 * count_of(weight) * count_of({slid_over[0], slid_over[2], slid_over[3]});
  const double images = count_of(x) + count_of(y);
  const double values = images + count_of(weight);
  if (is_depthwise(weight)) return {flops, {.depthwise_values = values, .ops = 1}};
  return {flops,
          {.matmul_flops = flops,
           .matmul_values = values,
           .image_values = images,
           .ops = 1,
           .matmuls = 1}};
}

}  // namespace mantissa::ops
