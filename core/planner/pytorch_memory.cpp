// Walks PyTorch's step with tensors that have only a size, and that are freed as PyTorch's are:
// when the last reference to them goes. Each op says what autograd saves of it.
#include "core/planner/pytorch_memory.hpp"

#include <map>
#include <memory>

#include "core/compile/pytorch_step.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/step.hpp"

namespace mantissa {
namespace {

struct Ledger {
  Breakdown now, peak;
};

class Storage {
 public:
  Storage(Ledger& ledger, Index bytes, Purpose purpose)
      : ledger_(ledger), bytes_(bytes), purpose_(purpose) {
    ledger.now[purpose] += bytes;
    if (ledger.now.total() > ledger.peak.total()) ledger.peak = ledger.now;
  }
  ~Storage() { ledger_.now[purpose_] -= bytes_; }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Index bytes() const { return bytes_; }

 private:
  Ledger& ledger_;
  Index bytes_;
  Purpose purpose_;
};

using Held = std::shared_ptr<Storage>;

Index bytes_of(Format format) {
  return size_of(storage_of(format));
}

class EagerStep {
 public:
  EagerStep(const Model& model, const Recipe& recipe, const StepOptions& options)
      : model_(model),
        recipe_(recipe),
        is_adam_(options.rule.kind == OptimizerKind::Adam),
        graph_(pytorch_step(model, options.batch)),
        held_(graph_.values.size()),
        last_reader_(graph_.values.size()) {
    const Index moments = is_adam_ ? 2 : options.rule.beta1 != 0 ? 1 : 0;
    for (ValueId id = 0; id < model.parameters.size(); ++id) {
      lasting_.push_back(make(id, stored_size(id), Purpose::Weights));
      if (!model.parameters[id].is_trained()) continue;
      lasting_.push_back(make(id, moments * bytes_of(recipe.optimizer), Purpose::OptimizerState));
      if (has_master(id)) lasting_.push_back(make(id, sizeof(float), Purpose::MasterCopy));
    }
    for (std::size_t number = 0; number < graph_.nodes.size(); ++number) {
      const Node& node = graph_.nodes[number];
      last_of_call_[node.origin.call] = number;
      // A backward node reads what autograd has saved, which need not be what Mantissa's reads.
      for (const ValueId id : node.inputs) {
        if (node.as<GradientOp>() == nullptr || graph_[id].gradient_of) last_reader_[id] = number;
      }
    }
  }

  Breakdown peak() && {
    for (std::size_t number = 0; number < graph_.nodes.size(); ++number) {
      const Node& node = graph_.nodes[number];
      run(node);
      for (const std::vector<ValueId>* ids : {&node.inputs, &node.outputs}) {
        for (const ValueId id : *ids) {
          if (last_reader_[id] <= number) held_[id].reset();
        }
      }
      if (last_of_call_.at(node.origin.call) == number) calls_.erase(node.origin.call);
    }
    return ledger_.peak;
  }

 private:
  /// What autograd holds for one forward node.
  struct Call {
    std::vector<Held> saved;
    double scratch_values = 0;
  };

  void run(const Node& node) {
    if (node.as<ops::View>() != nullptr || node.as<ops::AddGradients>() != nullptr) {
      held_[node.outputs[0]] = held_[node.inputs[0]];  // Gradients are added in place.
    } else if (const auto* op = node.as<OpDef>()) {
      forward(node, op->saved_by_pytorch(graph_.dims_of(node.inputs)));
    } else if (node.as<GradientOp>() != nullptr) {
      backward(node);
    } else if (node.as<ops::Rescale>() != nullptr) {
      // The loop holds its batch, in the weights' type.
      held_[node.outputs[0]] =
          lasting_.emplace_back(make(node.outputs[0], bytes_of(recipe_.weights)));
    } else if (node.as<ops::Loss>() != nullptr) {
      // The log-probabilities and their gradient are never narrower than FP32.
      const Held terms =
          make(node.inputs[0], 2 * std::max<Index>(sizeof(float), activation_size()));
      held_[node.outputs[1]] = make(node.outputs[1], activation_size());
    } else if (node.as<ops::OptimizerStep>() != nullptr) {
      update(node.inputs);
    }
  }

  void forward(const Node& node, const Saved& saved) {
    Call& call = calls_[node.origin.call];
    const std::vector<Use> uses = node.op->precision().inputs;
    for (std::size_t number = 0; saved.inputs && number < node.inputs.size(); ++number)
      call.saved.push_back(as_read(node.inputs[number], uses[number]));
    call.saved.push_back(make_bytes(saved.extra_bytes));
    held_[node.outputs[0]] = make(node.outputs[0], activation_size());
    if (saved.output) call.saved.push_back(held_[node.outputs[0]]);
    call.scratch_values = saved.scratch_values;
  }

  /// Autocast gives a matmul or a convolution copies in its own type.
  Held as_read(ValueId id, Use use) {
    const Index size = activation_size();
    if (use == Use::Weight && bytes_of(recipe_.weights) != size)
      return make(id, size, Purpose::Weights);
    const bool is_cast = use == Use::Operand && held_[id]->bytes() != numel(graph_[id].dims) * size;
    return is_cast ? make(id, size) : held_[id];
  }

  void backward(const Node& node) {
    Call& call = calls_[node.origin.call];
    call.saved.push_back(
        make_bytes(std::exchange(call.scratch_values, 0) * static_cast<double>(activation_size())));
    for (const ValueId id : node.outputs) {
      const ValueId of = graph_[id].gradient_of.value_or(id);
      held_[id] = graph_[of].parameter ? make(id, stored_size(of), Purpose::Gradients)
                                       : make(id, activation_size());
    }
  }

  void update(const std::vector<ValueId>& gradients) {
    std::vector<Held> widened;
    for (const ValueId id : gradients) {
      if (has_master(graph_[id].gradient_of.value_or(id)))
        widened.push_back(make(id, sizeof(float), Purpose::Gradients));
    }
    if (!is_adam_) return;
    // Adam's denominator is made in two ops, while that of the tensor before it is still held.
    Held denominator;
    for (const ValueId id : gradients) {
      const Held root = make(id, bytes_of(recipe_.optimizer), Purpose::Workspace);
      denominator = make(id, bytes_of(recipe_.optimizer), Purpose::Workspace);
    }
  }

  /// A tensor in the shape of `like`.
  Held make(ValueId like, Index value_bytes, Purpose purpose = Purpose::Activations) {
    return std::make_shared<Storage>(ledger_, numel(graph_[like].dims) * value_bytes, purpose);
  }

  Held make_bytes(double bytes) {
    return std::make_shared<Storage>(ledger_, static_cast<Index>(bytes), Purpose::Activations);
  }

  Index activation_size() const { return bytes_of(recipe_.activations); }

  Index stored_size(ValueId parameter) const {
    return bytes_of(model_.parameters[parameter].role == Role::Matrix ? recipe_.weights
                                                                      : recipe_.norm);
  }

  bool has_master(ValueId parameter) const {
    return recipe_.master_copy && stored_size(parameter) < 4;
  }

  Ledger ledger_;
  const Model& model_;
  const Recipe& recipe_;
  bool is_adam_;
  Graph graph_;
  std::vector<Held> lasting_, held_;
  std::vector<std::size_t> last_reader_;
  std::map<std::size_t, std::size_t> last_of_call_;
  std::map<std::size_t, Call> calls_;
};

}  // namespace

Breakdown pytorch_memory(const Model& model, const Recipe& recipe, const StepOptions& options) {
  return EagerStep(model, recipe, options).peak();
}

}  // namespace mantissa
