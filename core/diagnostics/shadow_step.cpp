#include "core/diagnostics/shadow_step.hpp"

#include <map>
#include <set>

#include "core/compile/passes.hpp"
#include "core/train/state_transfer.hpp"

namespace mantissa {
namespace {

void read_values(const Buffer& buffer, const Tensor& tensor, Index first,
                 std::span<double> values) {
  std::vector<std::byte> stored(values.size() * size_of(tensor.type));
  buffer.read(tensor.offset + first * size_of(tensor.type), stored);
  decode(tensor.type, stored.data(), values);
}

std::vector<double> sample_of(const Buffer& buffer, const Tensor& tensor, const Walk& walk,
                              const std::optional<Packing>& packing = {}) {
  const Index elements = walk.count();
  const Index runs = elements > sample_size ? 32 : 1;
  const Index bytes = size_of(tensor.type);
  const bool is_dense = !packing && walk.rank == 1 && walk.strides[0] == 1;
  std::vector<std::byte> whole(is_dense ? 0 : tensor.bytes());
  if (!is_dense) buffer.read(tensor.offset, whole);
  std::optional<PackedMatrix> packed;
  if (packing) packed.emplace(*packing, whole);
  const Index columns = packing ? packing->columns : 1;
  std::vector<double> values(std::min(elements, sample_size));
  const Index length = std::ssize(values) / runs;
  for (Index run = 0; run < runs; ++run) {
    // Not at whole fractions of the tensor, which would be the same corner of every image.
    const Index first = run == 0 ? 0 : (elements - length) / (runs - 1) * run;
    const std::span into = std::span(values).subspan(run * length, length);
    if (is_dense) read_values(buffer, tensor, walk.offset + first, into);
    for (Index i = 0; !is_dense && i < length; ++i) {
      const Index place = walk.at(first + i);
      if (packed) {
        into[i] = packed->hides_overflow() ? not_a_number
                                           : packed->value(place / columns, place % columns);
      } else {
        decode(tensor.type, &whole[place * bytes], into.subspan(i, 1));
      }
    }
  }
  return values;
}

template <class Holds>
bool all_values(const Buffer& buffer, const Tensor& tensor, const Holds& holds) {
  const Range all{0, tensor.shape.elements()};
  constexpr Index length = Index{1} << 16;
  std::vector<double> values;
  for (Index number = 0; number < all.pieces(length); ++number) {
    values.resize(all.piece(number, length).size());
    read_values(buffer, tensor, number * length, values);
    if (!std::all_of(values.begin(), values.end(), holds)) return false;
  }
  return true;
}

/// Of these parts, or of the whole tensor if there are none.
template <class Holds>
bool all_values(const Buffer& buffer, const Tensor& tensor, std::span<const Walk> parts,
                const Holds& holds) {
  if (all_values(buffer, tensor, holds)) return true;
  if (parts.empty()) return false;
  std::vector<std::byte> whole(tensor.bytes());
  buffer.read(tensor.offset, whole);
  for (const Walk& part : parts) {
    for (Index position = 0; position < part.count(); ++position) {
      double value = 0;
      decode(tensor.type, &whole[part.at(position) * size_of(tensor.type)], {&value, 1});
      if (!holds(value)) return false;
    }
  }
  return true;
}

/// A mask hides a score with minus infinity, or with a number that becomes it in FP16.
bool is_masking(double value) {
  return value < -info(Format::FP16).largest;
}

bool writes_mask(const Op& op) {
  const auto* map = std::get_if<op::Map>(&op);
  return map != nullptr &&
         std::any_of(map->operands.begin(), map->operands.end(), [&](const Strided& operand) {
           return is_masking(operand.constant) && map->function != Function::Clamp;
         });
}

/// For each tensor, the op that completes it: some are written piece by piece.
std::vector<std::size_t> last_writers(const Program& program) {
  std::vector<std::size_t> last(program.tensors.size());
  for (std::size_t number = 0; number < program.instructions.size(); ++number) {
    for (const TensorId id : access_of(program.instructions[number].op).writes) last[id] = number;
  }
  return last;
}

/// The buffers and constants that hold minus infinity on purpose.
std::set<TensorId> stored_masks(const CompiledModel& compiled, const Buffer& state) {
  std::set<TensorId> masks;
  for (std::size_t parameter = 0; parameter < compiled.model.parameters.size(); ++parameter) {
    const TensorId id = compiled.state.parameters[parameter].value;
    if (!compiled.model.parameters[parameter].is_weight() &&
        !all_values(state, compiled.step.program[id], std::not_fn(is_masking)))
      masks.insert(id);
  }
  return masks;
}

Fault fault_of(const Instruction& instruction, TensorId id, const Tensor& tensor,
               const Recipe& recipe) {
  if (const auto* loss = std::get_if<op::Loss>(&instruction.op);
      loss != nullptr && id == loss->loss)
    return {instruction.label, tensor.name, recipe.activations, Phase::Forward};
  const auto* rounding = std::get_if<op::Quantize>(&instruction.op);
  return {instruction.label, tensor.name,
          rounding != nullptr ? rounding->format : format_of(tensor.type), instruction.phase};
}

}  // namespace

std::vector<double> sample_of(const Buffer& buffer, const Tensor& tensor) {
  return sample_of(buffer, tensor,
                   Walk(std::array{tensor.shape.elements()}, {0}, {.strides = {1}}));
}

bool is_finite(const Buffer& buffer, const Tensor& tensor) {
  return all_values(buffer, tensor, [](double value) { return std::isfinite(value); });
}

ShadowStep::ShadowStep(const CompiledModel& compiled, Backend& backend, Buffer& arena)
    : compiled_(compiled),
      program_(unfused(compiled.step.program)),
      state_(backend.allocate(compiled.state.bytes)),
      arena_(arena),
      step_(backend.prepare(program_, *state_, arena)) {}

std::optional<Samples> ShadowStep::sample_step(
    const Batch& batch, const Gate& gate, const std::function<void(std::size_t)>& after_update) {
  Samples samples(compiled_.step.taps.size());
  std::multimap<TensorId, std::pair<const Tap*, std::vector<double>*>> wanted;
  for (std::size_t layer = 0; layer < samples.size(); ++layer) {
    for (std::size_t kind = 0; kind < LayerTaps::all.size(); ++kind) {
      if (const std::optional<Tap>& tap = compiled_.step.taps[layer].*LayerTaps::all.at(kind))
        wanted.insert({program_.storage_of(tap->tensor),
                       {&*tap, &(samples[layer].*Samples::value_type::all.at(kind))}});
    }
  }
  std::size_t group = 0;
  const bool whole = run(batch, gate, [&](std::size_t number) {
    const Op& op = program_.instructions[number].op;
    for (const TensorId id : access_of(op).writes) {
      for (auto [entry, end] = wanted.equal_range(program_.storage_of(id)); entry != end; ++entry)
        *entry->second.second = sample_of(arena_, program_[id], entry->second.first->walk,
                                          entry->second.first->packing);
    }
    const bool is_last = number + 1 == program_.instructions.size();
    if (after_update && !is_last && std::holds_alternative<op::Update>(op)) after_update(group++);
    return true;
  });
  return whole ? std::optional(std::move(samples)) : std::nullopt;
}

bool ShadowStep::went_wrong() const {
  for (std::size_t group = 0; group < compiled_.state.controls.size(); ++group) {
    if (read_control(compiled_, *state_, group).non_finite_weights != 0) return true;
  }
  return std::any_of(program_.reported.begin(), program_.reported.end(),
                     [&](TensorId id) { return !is_finite(home_of(program_[id]), program_[id]); });
}

std::optional<Fault> ShadowStep::find_fault(const Batch& batch, const Gate& gate) {
  for (std::size_t parameter = 0; parameter < compiled_.model.parameters.size(); ++parameter) {
    const ParameterState& state = compiled_.state.parameters[parameter];
    if (!compiled_.model.parameters[parameter].is_trained() ||
        is_finite(*state_, program_[state.value]))
      continue;
    return Fault{"", program_[state.value].name, state.format, Phase::Update};
  }
  std::optional<Fault> fault;
  const std::vector<std::size_t> completed_by = last_writers(program_);
  std::set<TensorId> masked = stored_masks(compiled_, *state_);
  run(batch, gate, [&](std::size_t number) {
    const Instruction& instruction = program_.instructions[number];
    // Broken running statistics harm no step, and a control only repeats what a gradient shows.
    if (std::holds_alternative<op::TrackStatistics>(instruction.op) ||
        std::holds_alternative<op::TrackAmax>(instruction.op))
      return true;
    const Access access = access_of(instruction.op);
    const bool masks = writes_mask(instruction.op) ||
                       std::any_of(access.reads.begin(), access.reads.end(), [&](TensorId id) {
                         return masked.contains(program_.storage_of(id));
                       });
    for (const TensorId id : access.writes) {
      const Tensor& tensor = program_[id];
      const auto& controls = compiled_.state.controls;
      const std::vector<Walk> parts = parts_written(instruction.op, id);
      const auto all_written = [&](const auto& holds) {
        return all_values(home_of(tensor), tensor, parts, holds);
      };
      if (std::count(controls.begin(), controls.end(), id) > 0 ||
          (parts.empty() && completed_by[id] != number) ||
          all_written([](double value) { return std::isfinite(value); }))
        continue;
      if (masks && all_written([](double value) { return value < HUGE_VAL; })) {
        masked.insert(program_.storage_of(id));
        continue;
      }
      fault = fault_of(instruction, id, tensor, compiled_.recipe);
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
         after(program_.instructions.size() - 1);
}

const Buffer& ShadowStep::home_of(const Tensor& tensor) const {
  return tensor.space == Space::State ? *state_ : arena_;
}

}  // namespace mantissa
