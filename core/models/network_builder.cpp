#include "core/models/network_builder.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace mantissa {
namespace {

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> fault, Arguments&&... arguments) {
  if (!holds) throw InputError(fmt::format(fault, std::forward<Arguments>(arguments)...));
}

Initialiser uniform_by(Index fan) {
  return {Initialiser::Kind::Uniform, 1 / std::sqrt(static_cast<double>(fan))};
}

Initialiser filter_initialiser(InitScheme scheme, const Shape& filter) {
  if (scheme == InitScheme::PyTorch) return uniform_by(filter.per_item());
  if (scheme == InitScheme::Dcgan) return {Initialiser::Kind::Normal, 0.02};
  return {Initialiser::Kind::Normal, std::sqrt(2 / static_cast<double>(filter.pixels()))};
}

/// Before any product of extents is taken, so that none can overflow.
void require_sane(const Shape& shape, std::string_view what) {
  double elements = 1;
  for (const Index extent : {shape.n, shape.h, shape.w, shape.c})
    elements *= static_cast<double>(extent);
  require(elements <= 0x1p40 && std::max(shape.h, shape.w) <= NetworkBuilder::max_extent,
          "its {} would hold {:.1e} values, more than any memory", what, elements);
}

}  // namespace

std::string shape_text(const Shape& shape) {
  if (shape.h == 1 && shape.w == 1) return std::to_string(shape.c);
  return fmt::format("{}×{}×{}", shape.c, shape.h, shape.w);
}

NetworkBuilder::NetworkBuilder(Model& model, std::string name, Shape input, InitScheme scheme)
    : model_(model), network_(model.networks.size()), scheme_(scheme) {
  model.networks.push_back({std::move(name), input, {}});
}

NetworkBuilder::Point NetworkBuilder::mark() {
  last_is_marked_ = true;
  return point_;
}

void NetworkBuilder::linear(const std::string& key, Index outputs, bool bias) {
  const Shape input = shape();
  const bool by_outputs = scheme_ == InitScheme::EfficientNet;
  const Initialiser initialiser = uniform_by(by_outputs ? outputs : input.per_item());
  add_layer(key, LayerKind::Linear, "linear", {.c = outputs});
  point_.is_flat = false;
  add_parameter("weight", Role::Matrix, input.with_batch(outputs), {outputs, input.per_item()},
                initialiser);
  if (bias)
    add_parameter("bias", Role::Matrix, shape(), {outputs},
                  by_outputs ? Initialiser{} : initialiser);
}

void NetworkBuilder::conv(const std::string& key, const ConvOptions& options) {
  const auto& [outputs, window, groups, bias, transposed, output_padding] = options;
  const Shape input = image();
  require(input.c % groups == 0 && outputs % groups == 0,
          "its {} groups do not divide both its {} channels in and its {} out", groups, input.c,
          outputs);
  require(window.padding < window.size, "its padding of {} must be less than its kernel of {}",
          window.padding, window.size);
  require(output_padding < window.stride,
          "its output padding of {} must be less than its stride of {}", output_padding,
          window.stride);
  Shape output{1, window.input_extent(input.h) + output_padding,
               window.input_extent(input.w) + output_padding, outputs};
  if (!transposed) output = windowed(window, outputs);
  require(output.h > 0 && output.w > 0, "its padding of {} leaves no output", window.padding);
  const bool is_depthwise = groups > 1 && groups == input.c && groups == outputs;
  Layer& layer = add_layer(key, transposed ? LayerKind::ConvTranspose : LayerKind::Conv,
                           transposed     ? "transposed conv"
                           : is_depthwise ? "depthwise conv"
                                          : "conv",
                           output, window);
  layer.groups = groups;
  layer.is_depthwise = is_depthwise;

  // A transposed convolution has the filter of the opposite one.
  const Shape filter{transposed ? input.c : outputs, window.size, window.size,
                     (transposed ? outputs : input.c) / groups};
  require_sane(filter, "filter");
  add_parameter("weight", Role::Matrix, filter, {filter.n, filter.c, filter.h, filter.w},
                filter_initialiser(scheme_, filter));
  if (!bias) return;
  add_parameter(
      "bias", Role::Matrix, {.c = outputs}, {outputs},
      scheme_ == InitScheme::EfficientNet ? Initialiser{} : uniform_by(filter.per_item()));
}

void NetworkBuilder::batch_norm(const std::string& key, double epsilon, double momentum) {
  const Shape each{.c = image().c};
  const Initialiser ones{Initialiser::Kind::Constant, 1};
  Layer& layer = add_layer(key, LayerKind::BatchNorm, "batch norm", shape());
  layer.epsilon = epsilon;
  layer.momentum = momentum;
  add_parameter("weight", Role::Norm, each, {each.c}, ones);
  add_parameter("bias", Role::Norm, each, {each.c}, {});
  add_parameter("running_mean", Role::Statistic, each, {each.c}, {});
  add_parameter("running_var", Role::Statistic, each, {each.c}, ones);
  add_parameter("num_batches_tracked", Role::Counter, {}, {}, {});
}

void NetworkBuilder::activation(const std::string& key, Activation kind) {
  if (kind == Activation::Identity) return;
  std::vector<Layer>& layers = network().layers;
  const bool follows_last =
      !layers.empty() && point_.layer == std::ssize(layers) - 1 && !last_is_marked_;
  const bool fuses = follows_last && fuses_with_norm(kind) &&
                     layers.back().kind == LayerKind::BatchNorm &&
                     layers.back().activation == Activation::Identity;
  if (!fuses) add_layer(key, LayerKind::Activation, "activation", shape());
  layers.back().activation = kind;
}

void NetworkBuilder::pool(const std::string& key, LayerKind kind, Window window) {
  constexpr Index max_size = 15;  // A byte holds the place of the maximum.
  const bool is_max = kind == LayerKind::MaxPool;
  require(!is_max || window.size <= max_size, "its kernel of {} is over the limit of {}",
          window.size, max_size);
  require(2 * window.padding <= window.size, "its padding of {} is over half its kernel of {}",
          window.padding, window.size);
  add_layer(key, kind, is_max ? "max pool" : "average pool", windowed(window, image().c), window);
}

void NetworkBuilder::average_pool(const std::string& key) {
  add_layer(key, LayerKind::AveragePool, "average pool", {.c = image().c});
}

void NetworkBuilder::add(const std::string& key, Point other) {
  const Shape branch = network().shape_at(other.layer);
  require(branch == shape(),
          "its layers give {} and its shortcut gives {}, which cannot be added. Give it a shortcut "
          "that makes the same shape",
          shape_text(branch), shape_text(shape()));
  Layer& layer = add_layer(key, LayerKind::Sum, "sum", branch);
  layer.inputs.insert(layer.inputs.begin(), other.layer);
}

void NetworkBuilder::gate(const std::string& key, Point image) {
  Layer& layer = add_layer(key, LayerKind::Gating, "gate", network().shape_at(image.layer));
  layer.inputs.insert(layer.inputs.begin(), image.layer);
}

Layer& NetworkBuilder::add_layer(const std::string& key, LayerKind kind, std::string_view title,
                                 Shape output, Window window) {
  std::vector<Layer>& layers = network().layers;
  require_sane(output, "output");
  require(std::ssize(layers) < max_layers, "it is beyond the limit of {} layers", max_layers);
  const std::string start = key + " (";
  require(std::none_of(layers.begin(), layers.end(),
                       [&](const Layer& other) { return other.name.starts_with(start); }),
          "an earlier layer has the same name");
  layers.push_back({.kind = kind,
                    .name = fmt::format("{}{})", start, title),
                    .output = output,
                    .window = window,
                    .inputs = {point_.layer}});
  point_.layer = static_cast<int>(layers.size()) - 1;
  last_is_marked_ = false;
  return layers.back();
}

void NetworkBuilder::add_parameter(std::string_view name, Role role, Shape shape,
                                   std::vector<Index> torch_shape, Initialiser initialiser) {
  require_sane(shape, name);
  Layer& layer = network().layers.back();
  layer.parameters.push_back(model_.parameters.size());
  model_.parameters.push_back(
      {fmt::format("{}.{}", layer.key(), name), role, shape, std::move(torch_shape), initialiser});
}

Shape NetworkBuilder::image() const {
  require(!point_.is_flat, "its input was flattened, so a linear layer must come first");
  return shape();
}

Shape NetworkBuilder::windowed(Window window, Index channels) const {
  require(std::min(shape().h, shape().w) + 2 * window.padding >= window.size,
          "its kernel of {} is larger than its input of {}×{} pixels. Raise the resolution",
          window.size, shape().h, shape().w);
  return {1, window.output_extent(shape().h), window.output_extent(shape().w), channels};
}

}  // namespace mantissa
