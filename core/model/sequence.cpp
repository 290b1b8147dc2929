#include "core/model/sequence.hpp"

#include <fmt/core.h>

namespace mantissa {
namespace {

Initialiser default_initialiser(Index fan_in) {
  return {Initialiser::Kind::Uniform, 1 / std::sqrt(static_cast<double>(fan_in))};
}

}  // namespace

Sequence::Sequence(Model& model, std::string name, Shape input, std::optional<Initialiser> filters)
    : model_(model),
      network_(model.networks.size()),
      prefix_(name.empty() ? "" : name + "."),
      shape_(input),
      filters_(filters) {
  model.networks.push_back({std::move(name), input, {}});
}

Sequence& Sequence::linear(Index outputs) {
  const Shape input = shape_;
  const Initialiser initialiser = default_initialiser(input.per_item());
  add_layer(LayerKind::Linear, "linear", {.c = outputs});
  add_parameter("weight", Role::Matrix, input.with_batch(outputs), {outputs, input.per_item()},
                initialiser);
  add_parameter("bias", Role::Matrix, shape_, {outputs}, initialiser);
  return *this;
}

Sequence& Sequence::conv(Index outputs, Window window) {
  const Index inputs = shape_.c;
  add_layer(LayerKind::Conv, "conv", windowed(window, outputs), window);
  add_filter(outputs, inputs, window);
  return *this;
}

Sequence& Sequence::conv_transpose(Index outputs, Window window) {
  const Index inputs = shape_.c;
  add_layer(LayerKind::ConvTranspose, "transposed conv",
            {1, window.input_extent(shape_.h), window.input_extent(shape_.w), outputs}, window);
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the filter of the opposite convolution
  add_filter(inputs, outputs, window);
  return *this;
}

Sequence& Sequence::batch_norm() {
  const Shape each{.c = shape_.c};
  const Initialiser ones{Initialiser::Kind::Constant, 1};
  add_layer(LayerKind::BatchNorm, "batch norm", shape_);
  add_parameter("weight", Role::Norm, each, {each.c}, ones);
  add_parameter("bias", Role::Norm, each, {each.c}, {});
  add_parameter("running_mean", Role::Statistic, each, {each.c}, {});
  add_parameter("running_var", Role::Statistic, each, {each.c}, ones);
  add_parameter("num_batches_tracked", Role::Counter, {}, {}, {});
  return *this;
}

Sequence& Sequence::activation(Activation kind) {
  const bool fuses = kind != Activation::Tanh && !layers().empty() &&
                     layers().back().kind == LayerKind::BatchNorm &&
                     layers().back().activation == Activation::Identity;
  if (fuses) {
    ++number_;
  } else {
    add_layer(LayerKind::Activation, "activation", shape_);
  }
  layers().back().activation = kind;
  return *this;
}

Sequence& Sequence::max_pool(Window window) {
  add_layer(LayerKind::MaxPool, "max pool", windowed(window, shape_.c), window);
  return *this;
}

Sequence& Sequence::average_pool() {
  add_layer(LayerKind::AveragePool, "average pool", {.c = shape_.c});
  return *this;
}

Sequence& Sequence::flatten() {
  ++number_;
  return *this;
}

void Sequence::add_layer(LayerKind kind, std::string_view title, Shape output, Window window) {
  layers().push_back({kind, fmt::format("{}{} ({})", prefix_, ++number_, title), output, window});
  shape_ = output;
}

void Sequence::add_parameter(std::string_view name, Role role, Shape shape,
                             std::vector<Index> torch_shape, Initialiser initialiser) {
  layers().back().parameters.push_back(model_.parameters.size());
  model_.parameters.push_back({fmt::format("{}{}.{}", prefix_, number_, name), role, shape,
                               std::move(torch_shape), initialiser});
}

void Sequence::add_filter(Index outputs, Index inputs, Window window) {
  const Shape shape{outputs, window.size, window.size, inputs};
  add_parameter("weight", Role::Matrix, shape, {outputs, inputs, window.size, window.size},
                filters_.value_or(default_initialiser(shape.per_item())));
}

Shape Sequence::windowed(Window window, Index channels) const {
  return {1, window.output_extent(shape_.h), window.output_extent(shape_.w), channels};
}

}  // namespace mantissa
