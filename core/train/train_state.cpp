#include "core/train/train_state.hpp"

#include <bit>

#include "core/train/state_transfer.hpp"

namespace mantissa {
namespace {

/// None follows a write to the state, so a step that is stopped leaves no trace.
std::vector<bool> stopping_points(const Program& program) {
  std::vector<bool> may_stop{true};
  for (const Instruction& instruction : program.instructions) {
    const TensorId written = access_of(instruction.op).writes.front();
    may_stop.push_back(may_stop.back() && program[written].space != Space::State);
  }
  return may_stop;
}

std::vector<double> read_elements(const Buffer& buffer, const Tensor& tensor, Range elements) {
  std::vector<std::byte> stored(elements.size() * size_of(tensor.type));
  buffer.read(tensor.offset + elements.begin * size_of(tensor.type), stored);
  std::vector<double> values(elements.size());
  decode(tensor.type, stored.data(), values);
  return values;
}

/// Transposes each of the consecutive rows x columns matrices in `values`.
std::vector<double> transposed(std::span<const double> values, Index rows, Index columns) {
  std::vector<double> result(values.size());
  for (Index item = 0; item < std::ssize(values); item += rows * columns) {
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        result[item + column * rows + row] = values[item + row * columns + column];
      }
    }
  }
  return result;
}

std::span<const std::byte> host_values(const Batch& batch, const BoundProgram& bound,
                                       TensorId input) {
  if (input == bound.clock) return std::as_bytes(std::span(&batch.clock, 1));
  const std::vector<std::byte>& all = input == bound.noise    ? batch.noise
                                      : input == bound.inputs ? batch.inputs
                                                              : batch.targets;
  // Inference takes only the first of a step's batches.
  return std::span(all).first(bound.program[input].bytes());
}

}  // namespace

void upload(const Batch& batch, const BoundProgram& bound, Buffer& arena) {
  for (const TensorId id : bound.program.inputs)
    arena.write(bound.program[id].offset, host_values(batch, bound, id));
}

TrainState::TrainState(const CompiledModel& compiled, Backend& backend, double learning_rate)
    : compiled_(compiled),
      state_(backend.allocate(compiled.state.bytes)),
      arena_(backend.allocate(compiled.arena_bytes)),
      steps_(backend.prepare_steps(compiled.step.program, *state_, *arena_)),
      inference_(backend.prepare(compiled.inference.program, *state_, *arena_)),
      generation_(compiled.generation
                      ? backend.prepare(compiled.generation->program, *state_, *arena_)
                      : nullptr),
      may_stop_before_(stopping_points(compiled.step.program)),
      inputs_(compiled.step.program.inputs.size()),
      reported_(compiled.step.program.bytes_of(compiled.step.program.reported) / sizeof(double)) {
  const auto host_copy = [&](TensorId id) {
    return std::vector<std::byte>(id == no_tensor ? 0 : compiled.step.program[id].bytes());
  };
  batch_ = {host_copy(compiled.step.inputs), host_copy(compiled.step.targets),
            host_copy(compiled.step.noise)};
  for (std::size_t group = 0; group < compiled.state.controls.size(); ++group) {
    write_control(compiled, *state_, group, {compiled.recipe.loss_scale.initial, learning_rate});
  }
  for (std::size_t index = 0; index < compiled.model.parameters.size(); ++index) {
    const Parameter& parameter = compiled.model.parameters[index];
    if (parameter.role == Role::Constant && parameter.initialiser.open)
      fill_parameter(index, parameter.initialiser.open());
  }
}

Index TrainState::allocated_bytes() const {
  return state_->allocated_bytes() + arena_->allocated_bytes() + steps_->allocated_bytes();
}

bool TrainState::begin_step(const Gate& gate, ExampleTables tables, std::span<const Index> rows) {
  const BoundProgram& step = compiled_.step;
  inputs_.clear();
  for (const TensorId id : step.program.inputs) {
    const Buffer* table = nullptr;
    if (id == step.inputs || id == step.targets)
      table = id == step.inputs ? tables.inputs : tables.targets;
    inputs_.push_back(
        {table != nullptr ? std::as_bytes(rows) : host_values(batch_, step, id), table});
  }
  return steps_->push(inputs_, [&](std::size_t op) { return gate(op) || !may_stop_before_[op]; });
}

StepResult TrainState::finish_step() {
  StepResult result{.timing = steps_->pop(reported_)};
  auto next = reported_.begin();
  for (std::size_t group = 0; group < compiled_.step.losses.size(); ++group) {
    std::array<double, control_values> fields{};
    for (double& field : fields) field = *next++;
    const auto control = std::bit_cast<UpdateControl>(fields);
    UpdateMetrics& update = result.metrics.update(group);
    update = {0, control.used_scale, control.gradient_norm, control.skipped != 0};
    for (std::size_t term = 0; term < compiled_.step.losses[group].size(); ++term) {
      update.loss += *next++;
    }
    result.non_finite_weights = result.non_finite_weights || control.non_finite_weights != 0;
  }
  return result;
}

bool TrainState::infer(const Gate& gate) {
  upload(batch_, compiled_.inference, *arena_);
  return inference_->run(gate);
}

std::vector<double> TrainState::prediction(Index example) const {
  const Tensor& tensor = compiled_.inference.program[compiled_.inference.prediction];
  const Range all{0, tensor.shape.elements()};
  return read_elements(*arena_, tensor, all.piece(example, all.end / compiled_.options.batch));
}

std::vector<double> TrainState::next_logits(std::span<const std::int32_t> tokens,
                                            const Gate& gate) {
  if (!compiled_.generation) throw std::logic_error("Only a language model generates text.");
  const BoundProgram& bound = *compiled_.generation;
  const Tensor& input = bound.program[bound.inputs];
  for (Index row = 0; row < input.shape.n; ++row)
    arena_->write(input.offset + row * std::ssize(std::as_bytes(tokens)), std::as_bytes(tokens));
  if (!generation_->run(gate)) return {};
  const Index classes = compiled_.model.classes();
  return read_elements(*arena_, bound.program[bound.prediction],
                       {(std::ssize(tokens) - 1) * classes, std::ssize(tokens) * classes});
}

std::vector<double> TrainState::read_parameter(std::size_t parameter, Range items) const {
  const Tensor& tensor = kept_tensor(parameter);
  const Shape& shape = tensor.shape;
  return transposed(read_elements(*state_, tensor,
                                  {items.begin * shape.per_item(), items.end * shape.per_item()}),
                    shape.h * shape.w, shape.c);
}

std::vector<Range> TrainState::parts_of(std::size_t parameter) const {
  constexpr Index part_elements = 16384;
  std::vector<Range> parts;
  for_each_piece(items_of(parameter),
                 std::max<Index>(1, part_elements / kept_tensor(parameter).shape.per_item()),
                 [&](Range part) { parts.push_back(part); });
  return parts;
}

void TrainState::fill_parameter(std::size_t parameter, const ValueReader& read) {
  const Index per_item = kept_tensor(parameter).shape.per_item();
  for (const Range items : parts_of(parameter)) {
    std::vector<double> values(items.size() * per_item);
    read(items.begin * per_item, values);
    write_parameter(parameter, items, values);
  }
}

void TrainState::write_parameter(std::size_t parameter, Range items,
                                 std::span<const double> values) {
  const Shape& shape = kept_tensor(parameter).shape;
  std::vector<double> ordered = transposed(values, shape.c, shape.h * shape.w);
  const ParameterState& state = compiled_.state.parameters[parameter];
  for (const TensorId id : {state.master, state.value}) {
    if (id == no_tensor) continue;
    if (id == state.value && !is_storable(state.format)) {
      for (double& value : ordered) value = round_to(state.format, value);
    }
    const Tensor& tensor = compiled_.state.tensors[id];
    std::vector<std::byte> stored(ordered.size() * size_of(tensor.type));
    encode(tensor.type, ordered, stored.data());
    state_->write(tensor.offset + items.begin * shape.per_item() * size_of(tensor.type), stored);
  }
}

const Tensor& TrainState::kept_tensor(std::size_t parameter) const {
  return compiled_.state.tensors[compiled_.state.parameters[parameter].kept()];
}

}  // namespace mantissa
