#include "core/compile/step_work.hpp"

namespace mantissa {
namespace {

double values_in(const Shape& shape) {
  return static_cast<double>(shape.elements());
}

/// How often a layer's forward and backward ops pass over its input and its output.
struct Passes {
  double input, output;
};

Passes passes_of(const Layer& layer) {
  switch (layer.kind) {
    // Statistics and gradients each take a pass of their own before the one that writes.
    case LayerKind::BatchNorm: return {5, 3};
    // The choices have eight bytes each, and the input's gradient is cleared first.
    case LayerKind::MaxPool: return {3, 6};
    case LayerKind::WindowMean:
    case LayerKind::AveragePool: return {2, 2};
    // The gradients that meet at the block's input are added too.
    case LayerKind::Sum: return {5, 1};
    case LayerKind::Gating: return {8, 3};
    default: return {0, 0};
  }
}

/// `weights` and `input` say which gradients the backward pass is for.
void add_pass(const Model& model, const Network& network, double batch, bool weights, bool input,
              StepWork& work) {
  const std::vector<bool> reached = network.trains_through();
  for (const Layer& layer : network.layers) {
    const int from = layer.inputs.front();
    const double x = batch * values_in(network.shape_at(from));
    const double y = batch * values_in(layer.output);
    if (layer.activation != Activation::Identity) {
      work.other_values +=
          (keeps_input(layer.activation) ? 7 : 5) * y;  // In place, it keeps a copy.
      work.ops += 2;
    }
    if (layer.kind == LayerKind::Activation) continue;
    if (!layer.is_matmul()) {
      work.other_values += passes_of(layer).input * x + passes_of(layer).output * y;
      work.ops += layer.kind == LayerKind::BatchNorm ? 3 : 2;
      continue;
    }
    const bool goes_on = input || (from != Layer::network_input && reached[from]);
    const double products = 1 + (weights ? 1 : 0) + (goes_on ? 1 : 0);
    const double filter = values_in(model.parameters[layer.parameters.front()].shape);
    const auto biases = static_cast<double>(layer.parameters.size() - 1);
    work.ops += products + biases;
    work.casts += 2 * (1 + biases);
    work.other_values += 3 * biases * y;
    (layer.is_depthwise ? work.depthwise_values : work.matmul_values) +=
        products * (x + y + filter);
    if (layer.is_depthwise) continue;
    work.matmul_flops += products * batch * flops_of(model, network, layer);
    if (layer.kind != LayerKind::Linear) work.image_values += products * (x + y);
  }
}

}  // namespace

StepWork work_of(const Model& model, Index batch) {
  constexpr double loss_and_optimizer_ops = 12;
  constexpr double optimizer_passes = 8;
  StepWork work;
  const auto examples = static_cast<double>(batch);
  if (model.task == Task::Generation) {
    // The discriminator learns from a real and a drawn batch, then judges for the generator.
    for (const bool learns : {true, true, false}) {
      add_pass(model, model.networks[Model::discriminator], examples, learns, !learns, work);
    }
  }
  add_pass(model, model.networks.back(), examples, true, false, work);
  work.weight_values = optimizer_passes * static_cast<double>(model.trained_values());
  work.ops += loss_and_optimizer_ops * static_cast<double>(model.networks.size());
  return work;
}

double flops_of(const Model& model, const Network& network, const Layer& layer) {
  const Shape& input = network.shape_at(layer.inputs.front());
  const double outputs = values_in(layer.output);
  const double activating = layer.activation != Activation::Identity ? outputs : 0;
  if (layer.is_matmul()) {
    const Shape& slid_over = layer.kind == LayerKind::ConvTranspose ? input : layer.output;
    return 2 * values_in(model.parameters[layer.parameters.front()].shape) *
           static_cast<double>(slid_over.pixels());
  }
  if (layer.kind == LayerKind::BatchNorm) return 2 * outputs + activating;
  if (layer.kind == LayerKind::AveragePool) return values_in(input);
  return outputs * static_cast<double>(layer.window.size * layer.window.size);
}

}  // namespace mantissa
