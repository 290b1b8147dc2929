// Attention writes its gradients through strides, so it can put them where a copy would.
#include <map>
#include <numeric>

#include "core/compile/passes.hpp"

namespace mantissa {
namespace {

const op::Map* as_copy(const Op& op) {
  const auto* map = std::get_if<op::Map>(&op);
  return map != nullptr && map->function == Function::Copy && map->gradient_of < 0 &&
                 map->operands[0].tensor != no_tensor
             ? map
             : nullptr;
}

/// Where the copy puts each position of a dense result. Empty if strides cannot say that.
std::optional<Strided> through(const op::Map& copy, const Strided& result,
                               const std::array<Index, 4>& extents) {
  const Strided& source = copy.operands[0];
  const auto count = [](const auto& all) {
    return std::accumulate(all.begin(), all.end(), Index{1}, std::multiplies());
  };
  if (count(copy.extents) != count(extents) || source.offset != 0) return std::nullopt;
  Strided moved{copy.out.tensor, result.strides, copy.out.offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Index stride = result.strides[axis];
    bool is_found = extents.at(axis) == 1;
    for (std::size_t own = 0; !is_found && own < copy.extents.size(); ++own) {
      const Index step = source.strides[own];
      is_found =
          step > 0 && stride % step == 0 && stride * extents.at(axis) <= step * copy.extents[own];
      if (is_found) moved.strides[axis] = stride / step * copy.out.strides[own];
    }
    if (!is_found) return std::nullopt;
  }
  return moved.strides.back() == 1 ? std::optional(moved) : std::nullopt;
}

/// By source: the copies that alone read it, and that go to a tensor which only copies write.
std::map<TensorId, std::size_t> avoidable_copies(const Program& program) {
  std::vector<Index> readers(program.tensors.size());
  std::vector<bool> is_computed(program.tensors.size());
  for (const Instruction& instruction : program.instructions) {
    const Access access = access_of(instruction.op);
    for (const TensorId id : access.reads) ++readers[program.storage_of(id)];
    if (as_copy(instruction.op) != nullptr) continue;
    for (const TensorId id : access.writes) is_computed[program.storage_of(id)] = true;
  }
  std::map<TensorId, std::size_t> copies;
  for (std::size_t number = 0; number < program.instructions.size(); ++number) {
    const op::Map* copy = as_copy(program.instructions[number].op);
    if (copy == nullptr) continue;
    const TensorId source = program.storage_of(copy->operands[0].tensor);
    if (readers[source] == 1 && !is_computed[program.storage_of(copy->out.tensor)] &&
        program[source].type == program[copy->out.tensor].type)
      copies[source] = number;
  }
  return copies;
}

}  // namespace

LoweredGraph write_in_place(LoweredGraph lowered) {
  std::vector<Instruction>& instructions = lowered.program.instructions;
  const std::map<TensorId, std::size_t> copies = avoidable_copies(lowered.program);
  std::vector<bool> is_dropped(instructions.size());
  const auto redirect = [&](Strided& result, const std::array<Index, 4>& extents) {
    const auto copy = copies.find(result.tensor);
    if (copy == copies.end()) return;
    const auto moved = through(*as_copy(instructions[copy->second].op), result, extents);
    result = moved.value_or(result);
    is_dropped[copy->second] = moved.has_value();
  };
  for (Instruction& instruction : instructions) {
    auto* attention = std::get_if<op::AttentionBackward>(&instruction.op);
    if (attention == nullptr) continue;
    const op::AttentionTerms& of = attention->terms;
    redirect(attention->dq, {of.batch, of.heads, of.queries, of.depth});
    redirect(attention->dk, {of.batch, of.key_heads, of.keys, of.depth});
    redirect(attention->dv, {of.batch, of.key_heads, of.keys, of.value_depth});
  }

  std::vector<std::size_t> new_numbers;
  for (Instruction& instruction : std::exchange(instructions, {})) {
    const bool stays = !is_dropped[new_numbers.size()];
    new_numbers.push_back(instructions.size());
    if (stays) instructions.push_back(std::move(instruction));
  }
  for (MatmulSite& site : lowered.matmuls) site.instruction = new_numbers[site.instruction];
  return lowered;
}

}  // namespace mantissa
