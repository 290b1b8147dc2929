#include "core/models/network_builder.hpp"

#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/shape_checks.hpp"

namespace mantissa {
namespace {

Initialiser uniform_by(Index fan) {
  return {Initialiser::Kind::Uniform, 1 / std::sqrt(static_cast<double>(fan))};
}

Initialiser filter_initialiser(InitScheme scheme, const Dims& filter) {
  const Index taps = filter[2] * filter[3];
  if (scheme == InitScheme::PyTorch) return uniform_by(filter[1] * taps);
  if (scheme == InitScheme::Dcgan) return {Initialiser::Kind::Normal, 0.02};
  return {Initialiser::Kind::Normal, std::sqrt(2 / static_cast<double>(filter[0] * taps))};
}

/// Before any extents are multiplied as integers, so that none can overflow.
void require_sane(const Dims& dims, std::string_view what) {
  const bool has_long_side =
      dims.size() == 4 && std::max(dims[2], dims[3]) > NetworkBuilder::max_extent;
  ops::require(count_of(dims) <= 0x1p40 && !has_long_side,
               "its {} would hold {:.1e} values, more than any memory", what, count_of(dims));
}

Model& with_network(Model& model, std::string name) {
  model.networks.push_back({std::move(name)});
  return model;
}

Dims as_images(const Dims& dims) {
  return dims.size() == 2 ? Dims{dims[0], dims[1], 1, 1} : dims;
}

}  // namespace

NetworkBuilder::NetworkBuilder(Model& model, std::string name, Dims input, InitScheme scheme,
                               bool attention_is_explicit)
    : model_(model),
      network_(model.networks.size()),
      scheme_(scheme),
      attention_is_explicit_(attention_is_explicit),
      writer_(with_network(model, std::move(name)), {}) {
  point_.value = graph().inputs.emplace_back(graph().add_value({"input", std::move(input)}));
}

NetworkBuilder::Point NetworkBuilder::mark() {
  open_norm_.reset();
  return point_;
}

void NetworkBuilder::linear(const std::string& key, Index outputs, bool bias) {
  const Index features = is_sequence() ? dims().back() : numel(dims());
  const bool by_outputs = scheme_ == InitScheme::EfficientNet;
  const Initialiser initialiser = uniform_by(by_outputs ? outputs : features);
  begin_layer(key, "linear");
  std::vector<ValueId> inputs{is_sequence() ? point_.value : viewed(point_.value, {1, features}),
                              parameter("weight", Role::Matrix, {outputs, features}, initialiser)};
  if (bias)
    inputs.push_back(
        parameter("bias", Role::Matrix, {outputs}, by_outputs ? Initialiser{} : initialiser));
  apply(std::make_shared<ops::Linear>(), std::move(inputs));
  point_.is_flat = false;
}

void NetworkBuilder::conv(const std::string& key, Index outputs,
                          const ops::ConvAttributes& attributes, bool bias) {
  const auto& [window, groups, transposed, output_padding] = attributes;
  const Dims input = image_dims();
  const Index channels = input[1];
  ops::require(channels % groups == 0 && outputs % groups == 0,
               "its {} groups do not divide both its {} channels in and its {} out", groups,
               channels, outputs);
  // A transposed convolution has the filter of the opposite one.
  const Dims filter{transposed ? channels : outputs, (transposed ? outputs : channels) / groups,
                    window.y.size, window.x.size};
  auto op = std::make_shared<ops::Convolution>(attributes);
  begin_layer(key, transposed                 ? "transposed conv"
                   : op->is_depthwise(filter) ? "depthwise conv"
                                              : "conv");
  std::vector<ValueId> inputs{
      viewed(point_.value, input),
      parameter("weight", Role::Matrix, filter, filter_initialiser(scheme_, filter))};
  if (bias) {
    const bool is_zero = scheme_ == InitScheme::EfficientNet;
    inputs.push_back(parameter("bias", Role::Matrix, {outputs},
                               is_zero ? Initialiser{} : uniform_by(numel(filter) / filter[0])));
  }
  apply(std::move(op), std::move(inputs));
}

void NetworkBuilder::batch_norm(const std::string& key,
                                const ops::BatchNorm::Attributes& attributes) {
  const Dims input = image_dims();
  const Dims each{input[1]};
  const Initialiser ones{Initialiser::Kind::Constant, 1};
  begin_layer(key, "batch norm");
  apply(std::make_shared<ops::BatchNorm>(attributes),
        {viewed(point_.value, input), parameter("weight", Role::Norm, each, ones),
         parameter("bias", Role::Norm, each, {}),
         parameter("running_mean", Role::Statistic, each, {}),
         parameter("running_var", Role::Statistic, each, ones),
         parameter("num_batches_tracked", Role::Counter, {}, {})});
  open_norm_ = point_.value;
}

// One that can be fused joins the batch norm's layer, so that a recipe gives both one format.
void NetworkBuilder::activation(const std::string& key, Activation kind) {
  if (kind == Activation::Identity) return;
  if (open_norm_ != point_.value || !fuses_with_norm(kind)) begin_layer(key, "activation");
  apply(std::make_shared<ops::Activate>(kind), {point_.value});
}

// The linear layer that must follow makes the view.
void NetworkBuilder::flatten() {
  point_.is_flat = numel(dims()) > dims()[1] || dims().size() == 3;
}

void NetworkBuilder::add(const std::string& key, Point other) {
  const Dims branch = graph()[other.value].dims;
  ops::require(
      as_images(branch) == as_images(dims()),
      "its layers give {} and its shortcut gives {}, which cannot be added. Give it a shortcut "
      "that makes the same shape",
      example_text(branch), example_text(dims()));
  begin_layer(key, "sum");
  apply(std::make_shared<ops::Pointwise>(ops::Pointwise::Attributes{Function::Add}),
        {other.value, viewed(point_.value, branch)});
}

void NetworkBuilder::gate(const std::string& key, Point images) {
  begin_layer(key, "gate");
  apply(std::make_shared<ops::ScaleChannels>(),
        {viewed(images.value, as_images(graph()[images.value].dims)), point_.value});
}

void NetworkBuilder::on_images(const std::string& key, std::string_view title,
                               std::shared_ptr<const OpDef> op) {
  const Dims input = image_dims();
  begin_layer(key, title);
  apply(std::move(op), {viewed(point_.value, input)});
}

bool NetworkBuilder::finish(const Dims& wanted) {
  if (as_images(dims()) != as_images(wanted)) return false;
  const ValueId output = viewed(point_.value, wanted);
  graph().outputs = {output};
  return true;
}

void NetworkBuilder::begin_layer(const std::string& key, std::string_view title) {
  ops::require(keys_.insert(key).second, "an earlier layer has the same name");
  ops::require(std::ssize(keys_) <= max_layers, "it is beyond the limit of {} layers", max_layers);
  ops::require(!model_.takes_tokens || (title == "embedding") == model_.layers.empty(),
               "a model of text begins with an embedding, and has no other");
  model_.layers.push_back({fmt::format("{} ({})", key, title), network_});
  writer_.enter(model_.layers.size() - 1);
}

ValueId NetworkBuilder::parameter(std::string_view name, Role role, Dims dims,
                                  Initialiser initialiser) {
  require_sane(dims, name);
  Layer& layer = model_.layers.back();
  const std::size_t index = layer.parameters.emplace_back(model_.parameters.size());
  const Parameter& added = model_.parameters.emplace_back(
      Parameter{name.empty() ? layer.key() : fmt::format("{}.{}", layer.key(), name), role,
                std::move(dims), std::move(initialiser), model_.layers.size() - 1});
  return graph().add_value({.name = added.name, .dims = added.dims, .parameter = index});
}

void NetworkBuilder::apply(std::shared_ptr<const OpDef> op, std::vector<ValueId> inputs) {
  Layer& layer = model_.layers.back();
  layer.output = op->infer(graph().dims_of(inputs)).front().dims;
  require_sane(layer.output, "output");
  point_.value =
      graph().apply(std::move(op), std::move(inputs), layer.name, model_.layers.size() - 1).front();
}

ValueId NetworkBuilder::viewed(ValueId value, const Dims& dims) {
  if (graph()[value].dims == dims) return value;
  return graph()
      .apply(std::make_shared<ops::View>(BatchedDims{dims, 0}), {value}, graph()[value].name,
             model_.layers.size() - 1)
      .front();
}

Dims NetworkBuilder::image_dims() const {
  ops::require(!point_.is_flat, "its input was flattened, so a linear layer must come first");
  ops::require(dims().size() == 2 || dims().size() == 4,
               "it takes images or rows, and not a sequence");
  return as_images(dims());
}

}  // namespace mantissa
