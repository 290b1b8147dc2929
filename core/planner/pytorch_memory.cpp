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

 private:
  Ledger& ledger_;
  Index bytes_;
  Purpose purpose_;
};

using Held = std::shared_ptr<Storage>;

class EagerStep {
 public:
  EagerStep(const Model& model, const Recipe& recipe, const StepOptions& options,
            AdamImpl adam_impl)
      : model_(model),
        recipe_(recipe),
        rule_(options.rule),
        adam_impl_(adam_impl),
        graph_(pytorch_step(model, options.batch)),
        held_(graph_.values.size()),
        types_(graph_.values.size()),
        last_reader_(graph_.values.size()) {
    for (const Layer& layer : model.layers) layer_recipes_.push_back(recipe.for_layer(layer.key()));
    for (ValueId id = 0; id < model.parameters.size(); ++id) add_parameter(id);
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
      if (last_of_call_.at(node.origin.call) == number) finish(node.origin.call);
    }
    return ledger_.peak;
  }

 private:
  /// What autograd holds for one forward node.
  struct Call {
    std::vector<Held> saved;
    double scratch_values = 0;
    std::vector<ValueId> gradients;  ///< That its backward nodes have made.
  };

  void add_parameter(ValueId id) {
    const Parameter& parameter = model_.parameters[id];
    const Recipe& own = layer_recipes_[parameter.layer];
    types_[id] = storage_of(parameter.role == Role::Matrix ? own.weights : own.norm);
    lasting_.push_back(make(id, size_of(types_[id]), Purpose::Weights));
    if (!parameter.is_trained()) return;
    const Index moments = rule_.kind == OptimizerKind::Adam ? 2 : rule_.beta1 != 0 ? 1 : 0;
    lasting_.push_back(make(id, moments * state_size(id), Purpose::OptimizerState));
    if (has_master(id)) lasting_.push_back(make(id, sizeof(float), Purpose::MasterCopy));
  }

  void run(const Node& node) {
    if (node.as<ops::View>() != nullptr || node.as<ops::AddGradients>() != nullptr) {
      alias(node);
    } else if (const auto* op = node.as<OpDef>()) {
      forward(node, op->saved_by_pytorch(graph_.dims_of(node.inputs)));
    } else if (node.as<GradientOp>() != nullptr) {
      backward(node);
    } else if (node.as<ops::Rescale>() != nullptr) {
      // The loop holds its batch, in the first weights' type.
      lasting_.push_back(hold(node.outputs[0], storage_of(recipe_of(node).weights)));
    } else if (node.as<ops::Loss>() != nullptr) {
      // The log-probabilities and two gradients, which are never narrower than FP32.
      const DType logits = types_[node.inputs[0]];
      held_[node.inputs[0]].reset();
      make(node.inputs[0], 3 * size_of(accumulator_of(logits)));
      hold(node.outputs[1], logits);
    } else if (node.as<ops::OptimizerStep>() != nullptr) {
      update(node.inputs);
    }
  }

  /// A view shares its input's storage, and gradients are added in place.
  void alias(const Node& node) {
    held_[node.outputs[0]] = held_[node.inputs[0]];
    types_[node.outputs[0]] = types_[node.inputs[0]];
  }

  void forward(const Node& node, const Saved& saved) {
    Call& call = calls_[node.origin.call];
    const DType type = storage_of(recipe_of(node).activations);
    const std::vector<Use> uses = node.op->precision().inputs;
    std::vector<Held> inputs;
    inputs.reserve(node.inputs.size());
    for (std::size_t number = 0; number < node.inputs.size(); ++number)
      inputs.push_back(as_read(node.inputs[number], uses[number], type));
    if (saved.inputs) call.saved = inputs;
    call.saved.push_back(make_bytes(saved.extra_bytes));
    const Held output = hold(node.outputs[0], type);
    if (saved.output) call.saved.push_back(output);
    call.scratch_values = saved.scratch_values;
  }

  /// A layer works on copies of whatever is not in its own type.
  Held as_read(ValueId id, Use use, DType type) {
    if (use == Use::AsStored || types_[id] == type) return held_[id];
    return make(id, size_of(type), graph_[id].parameter ? Purpose::Weights : Purpose::Activations);
  }

  void backward(const Node& node) {
    Call& call = calls_[node.origin.call];
    const DType type = storage_of(recipe_of(node).activations);
    call.saved.push_back(
        make_bytes(std::exchange(call.scratch_values, 0) * static_cast<double>(size_of(type))));
    for (const ValueId id : node.outputs) {
      hold(id, type);
      call.gradients.push_back(id);
    }
  }

  /// The saved tensors go. Then the gradient of each input that was cast is cast back.
  void finish(std::size_t call) {
    const std::vector<ValueId> gradients = std::move(calls_[call].gradients);
    calls_.erase(call);
    for (const ValueId id : gradients) {
      const DType wanted = types_[primal_of(id)];
      if (held_[id] && types_[id] != wanted) hold(id, wanted);
    }
  }

  /// The temporary tensors of `torch.optim`. Its fused form has none.
  void update(const std::vector<ValueId>& gradients) {
    std::vector<Held> widened;
    for (const ValueId id : gradients) {
      if (has_master(primal_of(id))) widened.push_back(make(id, sizeof(float), Purpose::Gradients));
    }
    if (adam_impl_ == AdamImpl::Fused) return;
    const bool is_adam = rule_.kind == OptimizerKind::Adam;
    const bool decays = rule_.weight_decay != 0;
    const auto temporary = [&](ValueId id, bool is_made) {
      return is_made ? make(id, state_size(primal_of(id)), Purpose::Workspace) : nullptr;
    };
    std::vector<Held> all_at_once;
    Held denominator;
    for (const ValueId id : gradients) {
      if (adam_impl_ == AdamImpl::Foreach) {
        // The gradients with the decay added, and after those have gone, Adam's denominators.
        all_at_once.push_back(temporary(id, is_adam || decays));
        continue;
      }
      // A denominator is made in two ops, while that of the tensor before it is still held.
      const Held decayed = temporary(id, decays);
      const Held root = temporary(id, is_adam);
      denominator = temporary(id, is_adam);
    }
  }

  /// A tensor in the shape of `like`.
  Held make(ValueId like, Index value_bytes, Purpose purpose = Purpose::Activations) {
    return std::make_shared<Storage>(ledger_, numel(graph_[like].dims) * value_bytes, purpose);
  }

  /// Gives a value a new tensor.
  Held hold(ValueId id, DType type) {
    types_[id] = type;
    return held_[id] =
               make(id, size_of(type),
                    graph_[primal_of(id)].parameter ? Purpose::Gradients : Purpose::Activations);
  }

  Held make_bytes(double bytes) {
    return std::make_shared<Storage>(ledger_, static_cast<Index>(bytes), Purpose::Activations);
  }

  ValueId primal_of(ValueId id) const { return graph_[id].gradient_of.value_or(id); }

  const Recipe& recipe_of(const Node& node) const {
    return node.origin.layer ? layer_recipes_[*node.origin.layer] : recipe_;
  }

  Index state_size(ValueId parameter) const {
    return size_of(storage_of(layer_recipes_[model_.parameters[parameter].layer].optimizer));
  }

  bool has_master(ValueId parameter) const {
    return recipe_.master_copy && size_of(types_[parameter]) < 4;
  }

  Ledger ledger_;
  const Model& model_;
  const Recipe& recipe_;
  std::vector<Recipe> layer_recipes_;
  OptimizerRule rule_;
  AdamImpl adam_impl_;
  Graph graph_;
  std::vector<Held> lasting_, held_;
  std::vector<DType> types_;
  std::vector<std::size_t> last_reader_;
  std::map<std::size_t, std::size_t> last_of_call_;
  std::map<std::size_t, Call> calls_;
};

}  // namespace

Breakdown pytorch_memory(const Model& model, const Recipe& recipe, const StepOptions& options,
                         AdamImpl adam_impl) {
  return EagerStep(model, recipe, options, adam_impl).peak();
}

}  // namespace mantissa
