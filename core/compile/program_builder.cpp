#include "core/compile/program_builder.hpp"

namespace mantissa {

ProgramBuilder::ProgramBuilder(const Model& model, const Recipe& recipe, const StateLayout& state)
    : model_(model), recipe_(recipe), state_(state), program_{state.tensors} {}

TensorId ProgramBuilder::input(std::string name, DType type, Shape shape) {
  return program_.inputs.emplace_back(scratch(std::move(name), type, shape));
}

TensorId ProgramBuilder::to_activations(std::size_t network, TensorId x, double divisor,
                                        double offset) {
  const Recipe first = recipe_.for_layer(model_.networks[network].layers.front());
  const Tensor source = program_[x];
  const TensorId y = scratch(source.name, storage_of(first.activations), source.shape);
  phase_ = Phase::Forward;
  emit("convert " + source.name, op::Convert{x, y, divisor, offset});
  return y;
}

Pass ProgramBuilder::forward(std::size_t network, TensorId x, Mode mode) {
  Pass pass{&model_.networks[network], x};
  phase_ = Phase::Forward;
  for (const Layer& layer : pass.network->layers) pass.tape.push_back(lower(layer, pass, mode));
  pass.output = pass.tape.back().output;
  return pass;
}

ProgramBuilder::LossTensors ProgramBuilder::loss(op::LossKind kind, TensorId prediction,
                                                 TensorId target, std::size_t network) {
  const LossTensors result{scratch("loss", DType::F64, {}), gradient_for(prediction)};
  phase_ = Phase::Backward;  // A gradient that overflows here is the loss scale's doing.
  emit("loss",
       op::Loss{kind, prediction, target, state_.controls[network], result.value, result.gradient});
  mark_output(result.value);
  return result;
}

TensorId ProgramBuilder::backward(const Pass& pass, TensorId dy, Wanted wanted) {
  phase_ = Phase::Backward;
  const std::vector<bool> reached = pass.network->trains_through();
  std::map<int, TensorId> gradients{{static_cast<int>(pass.tape.size()) - 1, dy}};
  for (int number = static_cast<int>(pass.tape.size()) - 1; number >= 0; --number) {
    if (!wanted.input && !reached[number]) continue;
    const Layer& layer = pass.network->layers[number];
    // The first input comes last, so that its gradient can take over the output's memory.
    for (std::size_t input = layer.inputs.size(); input-- > 0;) {
      const int from = layer.inputs[input];
      const bool goes_on = wanted.input || (from != Layer::network_input && reached[from]);
      if (!goes_on && layer.parameters.empty()) continue;
      const Lowered& lowered = pass.tape[number];
      const TensorId dx = (input == 0 ? lowered.backward : lowered.backward_to_second)(
          gradients.at(number), {wanted.weights, goes_on});
      const auto [entry, is_first] = gradients.try_emplace(from, dx);
      if (is_first || !goes_on) continue;
      const TensorId x = pass.value_at(from);
      const Format format = format_of(program_[x].type);
      const op::Add add{rounded(entry->second, format), rounded(dx, format), gradient_for(x)};
      emit(layer.name + " add gradients", add);
      entry->second = add.sum;
    }
  }
  return wanted.input ? gradients.at(Layer::network_input) : no_tensor;
}

void ProgramBuilder::update(std::size_t network, const OptimizerRule& rule, Index seed) {
  phase_ = Phase::Update;
  for (Instruction& instruction : pending_statistics_) {
    program_.instructions.push_back(std::move(instruction));
  }
  pending_statistics_.clear();

  op::Update update{rule, recipe_.loss_scale, state_.controls[network], {}, seed};
  for (const auto& [parameter, gradient] : gradients_) {
    const ParameterState& kept = state_.parameters[parameter];
    op::UpdateSlot& slot = update.slots.emplace_back(
        op::UpdateSlot{kept.value, gradient, kept.master, kept.first_moment, kept.second_moment});
    if (kept.master == no_tensor && !holds(kept.format, Format::FP32))
      slot.rounding = recipe_.rounding;
    if (!is_storable(kept.format) || slot.rounding == Rounding::Stochastic)
      slot.weight_format = kept.format;
    if (!is_storable(kept.moment_format)) slot.moment_format = kept.moment_format;
    casts_.erase(parameter);
  }
  gradients_.clear();
  const std::string& name = model_.networks[network].name;
  emit(name.empty() ? "update" : name + " update", std::move(update));
}

std::vector<LayerTaps> ProgramBuilder::taps() const {
  std::vector<LayerTaps> all;
  for (const Layer* layer : model_.trained_layers()) {
    all.push_back(taps_.contains(layer) ? taps_.at(layer) : LayerTaps{});
  }
  return all;
}

void ProgramBuilder::emit(std::string label, Op op) {
  program_.instructions.push_back({std::move(op), std::move(label), phase_});
}

TensorId ProgramBuilder::scratch(std::string name, DType type, Shape shape, Purpose purpose) {
  return add_tensor(program_.tensors, {std::move(name), type, shape, purpose});
}

TensorId ProgramBuilder::output_of(const Layer& layer, TensorId x) {
  return scratch(layer.name, program_[x].type, layer.output.with_batch(program_[x].shape.n));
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
  const auto [entry, is_new] = casts_.try_emplace(layer.parameters[slot]);
  if (is_new) {
    const Matmuls products(recipe_.for_layer(layer));
    // A bias is added to the sums, so it is no operand.
    entry->second = slot == Weight
                        ? product_input(products, stored(layer, slot), products.operands)
                        : rounded(stored(layer, slot), format_of(storage_of(products.arithmetic)));
  }
  return entry->second;
}

TensorId ProgramBuilder::rounded(TensorId x, Format format, DType type, bool scaled) {
  const Tensor source = program_[x];
  const Format held = narrowed_.contains(x) ? narrowed_.at(x) : format_of(source.type);
  const bool type_does_it = !scaled && (format == format_of(type) || holds(format, held));
  if (type_does_it && source.type == type) return x;
  const TensorId y = scratch(source.name, type, source.shape, source.purpose);
  if (type_does_it) {
    emit("cast " + source.name, op::Convert{x, y});
  } else {
    emit("round " + source.name, op::Quantize{x, y, format, scaled});
    if (!scaled) narrowed_[y] = format;
  }
  return y;
}

TensorId ProgramBuilder::product_input(const Matmuls& products, TensorId x, Format format) {
  const DType type = storage_of(products.arithmetic);
  // TF32 products round for themselves.
  return rounded(x, format == products.arithmetic ? format_of(type) : format, type,
                 products.scaled);
}

TensorId ProgramBuilder::gradient_operand(const Layer& layer, TensorId dy) {
  const Matmuls products(recipe_.for_layer(layer));
  if (layer.is_matmul()) dy = product_input(products, dy, products.gradients);
  if (taps_[&layer].output_gradient == no_tensor) taps_[&layer].output_gradient = dy;
  return dy;
}

TensorId ProgramBuilder::recalled(TensorId x) {
  const auto found = remakes_.find(x);
  if (found == remakes_.end()) return x;
  op::Normalize again = found->second;
  again.y = add_tensor(program_.tensors, program_[x]);
  recomputed_.insert(program_[x].name);
  emit("recompute " + program_[x].name, again);
  return again.y;
}

void ProgramBuilder::accumulate(const Layer& layer, std::size_t slot, TensorId gradient) {
  if (layer.is_matmul()) gradient = rounded(gradient, recipe_.for_layer(layer).activations);
  const auto [entry, is_new] = gradients_.try_emplace(layer.parameters[slot], gradient);
  if (!is_new) {
    const TensorId sum = add_tensor(program_.tensors, program_[gradient]);
    emit(layer.name + " add gradients", op::Add{entry->second, gradient, sum});
    entry->second = sum;
  }
  if (slot == Weight) taps_[&layer].weight_gradient = entry->second;
}

ProgramBuilder::Matmuls::Matmuls(const Recipe& recipe)
    : operands(recipe.operands),
      gradients(recipe.gradient_operands),
      scaled(recipe.scaled_operands),
      arithmetic(format_of(storage_of(recipe.activations))) {
  // Narrower operands are rounded within the activations' type, and wider ones need FP32.
  if (!holds(arithmetic, operands) || !holds(arithmetic, gradients)) arithmetic = Format::FP32;
  if (operands == Format::TF32 && gradients == operands && !scaled) arithmetic = operands;
}

}  // namespace mantissa
