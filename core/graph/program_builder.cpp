#include "core/graph/program_builder.hpp"

namespace mantissa {

ProgramBuilder::ProgramBuilder(const Model& model, const Recipe& recipe, const StateLayout& state)
    : model_(model), recipe_(recipe), state_(state), program_{state.tensors} {}

TensorId ProgramBuilder::input(std::string name, DType type, Shape shape) {
  return program_.inputs.emplace_back(scratch(std::move(name), type, shape));
}

TensorId ProgramBuilder::to_activations(TensorId x, double divisor, double offset) {
  const Tensor source = program_[x];
  const TensorId y = scratch(source.name, storage_of(recipe_.activations), source.shape);
  emit("convert " + source.name, op::Convert{x, y, divisor, offset});
  return y;
}

Pass ProgramBuilder::forward(std::size_t network, TensorId x, Mode mode) {
  Pass pass{x};
  for (const Layer& layer : model_.networks[network].layers) {
    Lowered lowered = lower(layer, pass.output, mode);
    pass.output = lowered.output;
    pass.tape.push_back(std::move(lowered.backward));
  }
  return pass;
}

ProgramBuilder::LossTensors ProgramBuilder::loss(op::LossKind kind, TensorId prediction,
                                                 TensorId target, std::size_t network) {
  const LossTensors result{scratch("loss", DType::F64, {}), gradient_for(prediction)};
  emit("loss",
       op::Loss{kind, prediction, target, state_.controls[network], result.value, result.gradient});
  mark_output(result.value);
  return result;
}

TensorId ProgramBuilder::backward(const Pass& pass, TensorId dy, Wanted wanted) {
  for (std::size_t layer = pass.tape.size(); layer-- > 0;) {
    dy = pass.tape[layer](dy, {wanted.weights, wanted.input || layer > 0});
  }
  return dy;
}

void ProgramBuilder::update(std::size_t network, const OptimizerRule& rule) {
  for (Instruction& instruction : pending_statistics_) {
    program_.instructions.push_back(std::move(instruction));
  }
  pending_statistics_.clear();

  op::Update update{rule, recipe_.loss_scale, state_.controls[network], {}};
  for (const auto& [parameter, gradient] : gradients_) {
    const ParameterState& kept = state_.parameters[parameter];
    update.slots.push_back(
        {kept.value, gradient, kept.master, kept.first_moment, kept.second_moment});
    casts_.erase(parameter);
  }
  gradients_.clear();
  const std::string& name = model_.networks[network].name;
  emit(name.empty() ? "update" : name + " update", std::move(update));
}

void ProgramBuilder::emit(std::string label, Op op) {
  program_.instructions.push_back({std::move(op), std::move(label)});
}

TensorId ProgramBuilder::scratch(std::string name, DType type, Shape shape, Purpose purpose) {
  return add_tensor(program_.tensors, {std::move(name), type, shape, purpose});
}

TensorId ProgramBuilder::output_of(const Layer& layer, TensorId x) {
  return scratch(layer.name, storage_of(recipe_.activations),
                 layer.output.with_batch(program_[x].shape.n));
}

TensorId ProgramBuilder::gradient_for(TensorId x, Purpose purpose) {
  const Tensor& source = program_[x];
  return scratch(source.name + " gradient", source.type, source.shape, purpose);
}

TensorId ProgramBuilder::stored(const Layer& layer, std::size_t slot) const {
  return state_.parameters[layer.parameters[slot]].value;
}

// A cast weight is a tensor of its own that lives until the backward pass, as under autocast.
TensorId ProgramBuilder::operand(const Layer& layer, std::size_t slot) {
  const TensorId weight = stored(layer, slot);
  const Tensor source = program_[weight];
  const DType type = storage_of(recipe_.operands);
  if (source.type == type) return weight;
  const auto [entry, is_new] = casts_.try_emplace(layer.parameters[slot]);
  if (is_new) {
    entry->second = scratch(source.name + " cast", type, source.shape, Purpose::Weights);
    emit("cast " + source.name, op::Convert{weight, entry->second});
  }
  return entry->second;
}

void ProgramBuilder::accumulate(const Layer& layer, std::size_t slot, TensorId gradient) {
  const auto [entry, is_new] = gradients_.try_emplace(layer.parameters[slot], gradient);
  if (is_new) return;
  const TensorId sum = add_tensor(program_.tensors, program_[gradient]);
  emit(layer.name + " add gradients", op::Add{entry->second, gradient, sum});
  entry->second = sum;
}

}  // namespace mantissa
