#include "core/diagnostics/shadow_step.hpp"

#include <set>

#include "core/train/state_transfer.hpp"

namespace mantissa {
namespace {

void read_values(const Buffer& buffer, const Tensor& tensor, Index first,
                 std::span<double> values) {
  std::vector<std::byte> stored(values.size() * size_of(tensor.type));
  buffer.read(tensor.offset + first * size_of(tensor.type), stored);
  decode(tensor.type, stored.data(), values);
}

}  // namespace

std::vector<double> sample_of(const Buffer& buffer, const Tensor& tensor) {
  const Index elements = tensor.shape.elements();
  const Index runs = elements > sample_size ? 32 : 1;
  std::vector<double> values(std::min(elements, sample_size));
  const Index length = std::ssize(values) / runs;
  for (Index run = 0; run < runs; ++run) {
    // Not at whole fractions of the tensor, which would be the same corner of every image.
    const Index first = run == 0 ? 0 : (elements - length) / (runs - 1) * run;
    read_values(buffer, tensor, first, std::span(values).subspan(run * length, length));
  }
  return values;
}

bool is_finite(const Buffer& buffer, const Tensor& tensor) {
  const Range all{0, tensor.shape.elements()};
  constexpr Index length = Index{1} << 16;
  std::vector<double> values;
  for (Index number = 0; number < all.pieces(length); ++number) {
    values.resize(all.piece(number, length).size());
    read_values(buffer, tensor, number * length, values);
    if (!std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); }))
      return false;
  }
  return true;
}

ShadowStep::ShadowStep(const CompiledModel& compiled, Backend& backend, Buffer& arena)
    : compiled_(compiled),
      state_(backend.allocate(compiled.state.bytes)),
      arena_(arena),
      step_(backend.prepare(compiled.step.program, *state_, arena)) {}

std::optional<Samples> ShadowStep::sample_step(
    const Batch& batch, const Gate& gate, const std::function<void(std::size_t)>& after_update) {
  const Program& program = compiled_.step.program;
  std::set<TensorId> wanted;
  for (const LayerTaps& taps : compiled_.step.taps) {
    wanted.insert({taps.output, taps.output_gradient, taps.weight_gradient});
  }
  Samples samples;
  std::size_t group = 0;
  const bool whole = run(batch, gate, [&](std::size_t number) {
    const Op& op = program.instructions[number].op;
    for (const TensorId id : access_of(op).writes) {
      if (wanted.contains(id)) samples[id] = sample_of(arena_, program[id]);
    }
    const bool is_last = number + 1 == program.instructions.size();
    if (after_update && !is_last && std::holds_alternative<op::Update>(op)) after_update(group++);
    return true;
  });
  return whole ? std::optional(std::move(samples)) : std::nullopt;
}

bool ShadowStep::went_wrong() const {
  const Program& program = compiled_.step.program;
  for (std::size_t group = 0; group < compiled_.state.controls.size(); ++group) {
    if (read_control(compiled_, *state_, group).non_finite_weights != 0) return true;
  }
  return std::any_of(program.reported.begin(), program.reported.end(),
                     [&](TensorId id) { return !is_finite(home_of(program[id]), program[id]); });
}

std::optional<Fault> ShadowStep::find_fault(const Batch& batch, const Gate& gate) {
  const Program& program = compiled_.step.program;
  for (std::size_t parameter = 0; parameter < compiled_.model.parameters.size(); ++parameter) {
    const ParameterState& state = compiled_.state.parameters[parameter];
    if (!compiled_.model.parameters[parameter].is_trained() ||
        is_finite(*state_, program[state.value]))
      continue;
    return Fault{"", program[state.value].name, state.format, Phase::Update};
  }
  std::optional<Fault> fault;
  run(batch, gate, [&](std::size_t number) {
    const Instruction& instruction = program.instructions[number];
    // Broken running statistics harm no step, and a control only repeats what a gradient shows.
    if (std::holds_alternative<op::TrackStatistics>(instruction.op)) return true;
    const auto* loss = std::get_if<op::Loss>(&instruction.op);
    const auto* rounding = std::get_if<op::Quantize>(&instruction.op);
    for (const TensorId id : access_of(instruction.op).writes) {
      const Tensor& tensor = program[id];
      const auto& controls = compiled_.state.controls;
      if (std::count(controls.begin(), controls.end(), id) > 0 ||
          is_finite(home_of(tensor), tensor))
        continue;
      fault = {instruction.label, tensor.name,
               rounding != nullptr ? rounding->format : format_of(tensor.type), instruction.phase};
      if (loss != nullptr && id == loss->loss) {
        fault = {instruction.label, tensor.name, compiled_.recipe.activations, Phase::Forward};
      }
      return false;
    }
    return true;
  });
  return fault;
}

bool ShadowStep::run(const Batch& batch, const Gate& gate,
                     const std::function<bool(std::size_t)>& after) {
  upload(batch, compiled_.step, arena_);
  return step_->run([&](std::size_t op) { return (op == 0 || after(op - 1)) && gate(op); }) &&
         after(compiled_.step.program.instructions.size() - 1);
}

const Buffer& ShadowStep::home_of(const Tensor& tensor) const {
  return tensor.space == Space::State ? *state_ : arena_;
}

}  // namespace mantissa
