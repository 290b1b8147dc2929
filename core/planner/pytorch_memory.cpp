// The step is acted out with tensors that have only a size, and that are freed as PyTorch's are:
// when the last reference to them goes.
#include "core/planner/pytorch_memory.hpp"

#include <memory>
#include <utility>

namespace mantissa {
namespace {

struct Ledger {
  Breakdown now, peak;
};

class Storage {
 public:
  Storage(Ledger& ledger, Shape of, Index value_bytes, Purpose purpose)
      : shape(of), size(value_bytes), ledger_(ledger), purpose_(purpose) {
    ledger.now[purpose] += shape.elements() * size;
    if (ledger.now.total() > ledger.peak.total()) ledger.peak = ledger.now;
  }
  ~Storage() { ledger_.now[purpose_] -= shape.elements() * size; }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Shape shape;
  Index size;

 private:
  Ledger& ledger_;
  Purpose purpose_;
};

using Held = std::shared_ptr<Storage>;

/// What autograd keeps of one layer.
struct Node {
  std::vector<Held> saved;
  Held for_activation;
};

struct Tape {
  const Network* network;
  std::vector<Node> nodes;
  Held output;
};

Index bytes_of(Format format) {
  return size_of(storage_of(format));
}

class Step {
 public:
  Step(const Model& model, const Recipe& recipe, const StepOptions& options)
      : model_(model), recipe_(recipe), options_(options), gradients_(model.parameters.size()) {
    const bool adam = options.rule.kind == OptimizerKind::Adam;
    const Index moments = adam ? 2 : options.rule.beta1 != 0 ? 1 : 0;
    for (const Parameter& parameter : model.parameters) {
      lasting_.push_back(make(parameter.shape, stored_size(parameter), Purpose::Weights));
      if (!parameter.is_trained()) continue;
      lasting_.push_back(
          make(parameter.shape, moments * bytes_of(recipe.optimizer), Purpose::OptimizerState));
      if (has_master(parameter)) lasting_.push_back(make(parameter.shape, 4, Purpose::MasterCopy));
    }
  }

  Breakdown peak() && {
    const Held data = input_of(model_.networks.front());
    if (model_.task == Task::Generation) {
      adversarial_step(data);
    } else {
      Tape tape = forward(model_.networks.front(), data);
      backward(tape, loss_gradient(tape), true, false);
      update();
    }
    return ledger_.peak;
  }

 private:
  // As most code does it: one loss for the real and the drawn batch together.
  void adversarial_step(const Held& data) {
    const Network& judge = model_.networks[Model::discriminator];
    const Network& painter = model_.networks[Model::generator];
    Tape drawn = forward(painter, input_of(painter));
    Tape real = forward(judge, data);
    Tape fake = forward(judge, drawn.output);
    for (Tape* tape : {&fake, &real}) backward(*tape, loss_gradient(*tape), true, false);
    update();
    Tape verdict = forward(judge, drawn.output);
    backward(drawn, backward(verdict, loss_gradient(verdict), false, true), true, false);
    update();
  }

  Held make(Shape shape, Index size, Purpose purpose = Purpose::Activations) {
    check_extent("this model", shape);
    return std::make_shared<Storage>(ledger_, shape, size, purpose);
  }

  Held activations(const Shape& each) {
    return make(each.with_batch(options_.batch), bytes_of(recipe_.activations));
  }

  Held input_of(const Network& network) {
    return make(network.input.with_batch(options_.batch), bytes_of(recipe_.weights));
  }

  Index stored_size(const Parameter& parameter) const {
    return bytes_of(parameter.role == Role::Matrix ? recipe_.weights : recipe_.norm);
  }

  bool has_master(const Parameter& parameter) const {
    return recipe_.master_copy && stored_size(parameter) < 4;
  }

  bool autocasts() const { return bytes_of(recipe_.weights) != bytes_of(recipe_.activations); }

  Tape forward(const Network& network, const Held& input) {
    Tape tape{&network};
    std::vector<Index> readers(network.layers.size() + 1);
    for (const Layer& layer : network.layers) {
      for (const int from : layer.inputs) ++readers[from + 1];
    }
    std::vector<Held> values{input};
    for (const Layer& layer : network.layers) {
      Node& node = tape.nodes.emplace_back();
      Held y = forward(layer, values, node);
      for (const int from : layer.inputs) {
        if (--readers[from + 1] == 0) values[from + 1].reset();
      }
      if (layer.activation != Activation::Identity) {
        if (keeps_input(layer.activation)) node.for_activation = y;
        y = activations(layer.output);
        if (!keeps_input(layer.activation)) node.for_activation = y;
      }
      values.push_back(std::move(y));
    }
    tape.output = values.back();
    return tape;
  }

  /// Up to its activation.
  Held forward(const Layer& layer, const std::vector<Held>& values, Node& node) {
    const Index size = bytes_of(recipe_.activations);
    const Held& x = values[layer.inputs.front() + 1];
    if (layer.kind == LayerKind::Activation) return x;
    if (layer.is_matmul()) {
      node.saved.push_back(x->size == size ? x : make(x->shape, size));
      if (autocasts())
        node.saved.push_back(
            make(model_.parameters[layer.parameters.front()].shape, size, Purpose::Weights));
    } else if (layer.kind != LayerKind::Sum && layer.kind != LayerKind::AveragePool) {
      for (const int from : layer.inputs) node.saved.push_back(values[from + 1]);
    }
    if (layer.kind == LayerKind::MaxPool)
      node.saved.push_back(make(layer.output.with_batch(options_.batch), 8));
    if (layer.kind == LayerKind::BatchNorm)
      node.saved.push_back(make({.c = 2 * layer.output.c}, 4));
    return activations(layer.output);
  }

  Held loss_gradient(Tape& tape) {
    const Shape shape = tape.output->shape;
    const Index size = std::exchange(tape.output, nullptr)->size;
    // The log-probabilities and their gradient are never narrower than FP32.
    const Held terms = make(shape, 2 * std::max<Index>(4, size));
    return make(shape, size);
  }

  /// Returns the input's gradient, if it is wanted.
  Held backward(Tape& tape, Held dy, bool weights, bool input) {
    const std::vector<Layer>& layers = tape.network->layers;
    const std::vector<bool> reached = tape.network->trains_through();
    tape.output.reset();
    std::vector<Held> gradients(layers.size() + 1);
    gradients.back() = std::move(dy);
    for (std::size_t number = layers.size(); number-- > 0;) {
      const Layer& layer = layers[number];
      Held arrived = std::move(gradients[number + 1]);
      Node node = std::move(tape.nodes[number]);
      if (!arrived) continue;
      if (node.for_activation) arrived = activations(layer.output);
      node.for_activation.reset();
      if (weights) add_weight_gradients(layer);
      const bool passes_on = layer.kind == LayerKind::Activation || layer.kind == LayerKind::Sum;
      // A gate's gradient is summed from a product of the image's size.
      const Held product = layer.kind == LayerKind::Gating ? activations(layer.output) : nullptr;
      for (const int from : layer.inputs) {
        if (!input && (from == Layer::network_input || !reached[from])) continue;
        // A mean's gradient is spread out and added in one op.
        if (gradients[from + 1] && layer.kind == LayerKind::AveragePool) continue;
        gradients[from + 1] = passes_on ? arrived : activations(tape.network->shape_at(from));
      }
    }
    return gradients.front();
  }

  void add_weight_gradients(const Layer& layer) {
    for (const std::size_t index : layer.parameters) {
      const Parameter& parameter = model_.parameters[index];
      if (parameter.is_trained())
        gradients_[index] = make(parameter.shape, stored_size(parameter), Purpose::Gradients);
    }
  }

  void update() {
    std::vector<Held> widened;
    for (std::size_t index = 0; index < gradients_.size(); ++index) {
      const Parameter& parameter = model_.parameters[index];
      if (gradients_[index] && has_master(parameter))
        widened.push_back(make(parameter.shape, 4, Purpose::Gradients));
    }
    // Adam's denominator is made in two ops, while that of the tensor before it is still held.
    Held denominator;
    for (const Held& gradient : gradients_) {
      if (!gradient || options_.rule.kind != OptimizerKind::Adam) continue;
      const Held root = make(gradient->shape, bytes_of(recipe_.optimizer), Purpose::Workspace);
      denominator = make(root->shape, root->size, Purpose::Workspace);
    }
    std::fill(gradients_.begin(), gradients_.end(), nullptr);
  }

  Ledger ledger_;
  const Model& model_;
  const Recipe& recipe_;
  const StepOptions& options_;
  std::vector<Held> lasting_, gradients_;
};

}  // namespace

Breakdown pytorch_memory(const Model& model, const Recipe& recipe, const StepOptions& options) {
  return Step(model, recipe, options).peak();
}

}  // namespace mantissa
