#include "core/graph/ops/pooling.hpp"

#include "core/graph/ops/shape_checks.hpp"

namespace mantissa::ops {
namespace {

Dims pooled(const Dims& x, Window window, bool ceil_mode = false) {
  require_images(x);
  for (const Slide& slide : {window.y, window.x})
    require(2 * slide.padding <= slide.span(), "its padding of {} is over half its kernel of {}",
            slide.padding, slide.span());
  if (!ceil_mode) return windowed(x, window, x[1]);
  return {x[0], x[1], pooled_extent(window.y, x[2], true), pooled_extent(window.x, x[3], true)};
}

double window_flops(double outputs, Window window) {
  return outputs * static_cast<double>(window.taps());
}

}  // namespace

std::string MaxPool::name() const {
  return fmt::format("max_pool2d[{}]", to_text(window_));
}

std::string MaxPool::pytorch_module(std::span<const Dims> /*inputs*/) const {
  return fmt::format("nn.MaxPool2d({})", window_arguments(window_, window_.x.size));
}

std::vector<Output> MaxPool::infer(std::span<const Dims> inputs) const {
  constexpr Index max_size = 15;  // A byte holds the place of the maximum.
  require(window_.taps() <= max_size * max_size, "its kernel of {} is over the limit of {}",
          std::max(window_.y.size, window_.x.size), max_size);
  const Dims y = pooled(inputs[0], window_, ceil_mode_);
  return {{y}, {y, " choice", DType::U8}};
}

Precision MaxPool::precision() const {
  return {{Use::Activation}, {Result::Activation, Result::Fixed}};
}

// PyTorch's indices have eight bytes, so each counts as two values.
Cost MaxPool::cost(std::span<const Dims> inputs) const {
  const double y = count_of(output_dims(inputs));
  return Cost::memory_bound(window_flops(y, window_), count_of(inputs[0]) + 3 * y);
}

Saved MaxPool::saved_by_pytorch(std::span<const Dims> inputs) const {
  return {.inputs = true, .extra_bytes = sizeof(std::int64_t) * count_of(output_dims(inputs))};
}

void MaxPool::lower(Lowering& to) const {
  to.emit(op::MaxPool{window_, to.input(0), to.output(0), to.output(1)});
}

void MaxPool::gradient(Backprop& back) const {
  const std::vector<Dims> dims = back.input_dims();
  const double y = count_of(output_dims(dims));
  back.emit({name() + ".gradient",
             {{Use::AsStored, Use::Activation}, {Result::Activation}},
             Cost::memory_bound(y, 2 * count_of(dims[0]) + 3 * y),  // dx is cleared first.
             [window = window_](Lowering& to) {
               to.emit(op::MaxPoolBackward{window, to.input(0), to.input(1), to.output()});
             }},
            {back.forward().outputs[1], back.dy()}, {0});
}

std::string AvgPool::name() const {
  return fmt::format("avg_pool2d[{}]", to_text(window_));
}

std::string AvgPool::pytorch_module(std::span<const Dims> /*inputs*/) const {
  return fmt::format("nn.AvgPool2d({})", window_arguments(window_, window_.x.size));
}

std::vector<Output> AvgPool::infer(std::span<const Dims> inputs) const {
  return {{pooled(inputs[0], window_)}};
}

Cost AvgPool::cost(std::span<const Dims> inputs) const {
  const double y = count_of(output_dims(inputs));
  return Cost::memory_bound(window_flops(y, window_), count_of(inputs[0]) + y);
}

void AvgPool::lower(Lowering& to) const {
  to.emit(op::Depthwise{op::ConvResult::Output, to.input(0), no_tensor, to.output(), window_});
}

void AvgPool::gradient(Backprop& back) const {
  back.emit(
      {name() + ".gradient", precision(), cost(back.input_dims()),
       [window = window_](Lowering& to) {
         to.emit(op::Depthwise{op::ConvResult::Input, to.output(), no_tensor, to.input(0), window});
       }},
      {back.dy()}, {0});
}

std::vector<Output> GlobalAvgPool::infer(std::span<const Dims> inputs) const {
  const Dims& x = inputs[0];
  require_images(x);
  return {{{x[0], x[1], 1, 1}}};
}

Cost GlobalAvgPool::cost(std::span<const Dims> inputs) const {
  const double x = count_of(inputs[0]);
  return Cost::memory_bound(x, x + count_of(output_dims(inputs)));
}

void GlobalAvgPool::lower(Lowering& to) const {
  to.emit(op::AveragePool{to.input(0), to.output()});
}

void GlobalAvgPool::gradient(Backprop& back) const {
  back.emit({name() + ".gradient", precision(), cost(back.input_dims()),
             [](Lowering& to) {
               to.emit(op::AveragePoolBackward{to.input(0), to.output()});
             }},
            {back.dy()}, {0});
}

}  // namespace mantissa::ops
