// Lowering packs each operand just before the matmul that reads it. This pass decides when that is
// really done, and so what the backward pass keeps.
#include <map>

#include "core/compile/passes.hpp"

namespace mantissa {
namespace {

const op::ActivateBackward* as_sign_reader(const Op& op) {
  const auto* backward = std::get_if<op::ActivateBackward>(&op);
  return backward != nullptr && needs_only_sign(backward->activation) ? backward : nullptr;
}

/// The activations that the backward pass reads only to pack them, or for their signs. Each comes
/// with the last op of the forward pass that uses it.
std::map<TensorId, std::size_t> releasable_tensors(const Program& program) {
  std::map<TensorId, std::size_t> last_use;
  for (const Instruction& instruction : program.instructions) {
    const auto* pack = std::get_if<op::Pack>(&instruction.op);
    if (pack != nullptr && program[pack->x].space == Space::Arena)
      last_use[program.storage_of(pack->x)] = 0;
  }
  for (const TensorId id : program.outputs) last_use.erase(program.storage_of(id));
  for (std::size_t number = 0; number < program.instructions.size(); ++number) {
    const auto& [op, label, phase, workspace, parts] = program.instructions[number];
    if (phase != Phase::Forward && std::holds_alternative<op::Pack>(op)) continue;
    Access access = access_of(op);
    if (const auto* backward = as_sign_reader(op)) access.reads = {backward->dy};
    access.reads.insert(access.reads.end(), access.writes.begin(), access.writes.end());
    for (const TensorId id : access.reads) {
      const auto found = last_use.find(program.storage_of(id));
      if (found == last_use.end()) continue;
      found->second = number;
      if (phase != Phase::Forward) last_use.erase(found);
    }
  }
  return last_use;
}

/// Moves those packs into the forward pass, and saves the signs there.
void release_wide_tensors(Program& program) {
  const std::map<TensorId, std::size_t> last_use = releasable_tensors(program);
  std::vector<std::vector<Instruction>> slots(program.instructions.size());
  for (std::size_t number = 0; number < slots.size(); ++number) {
    Instruction& instruction = program.instructions[number];
    const auto* pack = std::get_if<op::Pack>(&instruction.op);
    const auto* backward = as_sign_reader(instruction.op);
    const TensorId wide = pack != nullptr       ? pack->x
                          : backward != nullptr ? backward->kept
                                                : no_tensor;
    const auto found = wide == no_tensor ? last_use.end() : last_use.find(program.storage_of(wide));
    // A GAN has a second forward pass, which may use the tensor after this op.
    if ((pack == nullptr && backward == nullptr) || found == last_use.end() ||
        instruction.phase == Phase::Forward || found->second > number) {
      slots[number].push_back(std::move(instruction));
    } else if (pack != nullptr) {
      instruction.phase = Phase::Forward;
      slots[found->second].push_back(std::move(instruction));
    } else {
      const auto signs = static_cast<TensorId>(program.tensors.size());
      const std::string name = program[wide].name + " signs";
      program.tensors.push_back(
          {name, DType::U8, {.c = op::SaveSigns::bytes_for(program[wide].shape.elements())}});
      slots[found->second].push_back(
          {op::SaveSigns{backward->activation, wide, signs}, "save " + name, Phase::Forward});
      instruction.op = op::SignGradient{backward->activation, signs, backward->dy, backward->dx};
      slots[number].push_back(std::move(instruction));
    }
  }
  program.instructions.clear();
  for (std::vector<Instruction>& slot : slots)
    std::move(slot.begin(), slot.end(), std::back_inserter(program.instructions));
}

/// A pack that repeats an earlier one reads that one's result. An activation that is still packed
/// in the backward pass is kept wide anyway, so packing it again saves a copy.
void merge_repeated_packs(Program& program) {
  std::map<TensorId, std::vector<std::pair<op::Pack, Phase>>> made;  // By source.
  for (Instruction& instruction : std::exchange(program.instructions, {})) {
    for (const TensorId id : access_of(instruction.op).writes) made.erase(program.storage_of(id));
    if (const auto* pack = std::get_if<op::Pack>(&instruction.op)) {
      auto& earlier = made[program.storage_of(pack->x)];
      const auto same = std::find_if(earlier.begin(), earlier.end(), [&](const auto& each) {
        return each.first.packing == pack->packing && each.first.history == pack->history &&
               each.first.node == pack->node &&
               (each.second == instruction.phase || program[pack->x].space == Space::State);
      });
      if (same != earlier.end()) {
        program.tensors[pack->packed].view_of = same->first.packed;
        if (pack->amax != no_tensor) program.tensors[pack->amax].view_of = same->first.amax;
        continue;
      }
      earlier.emplace_back(*pack, instruction.phase);
    }
    program.instructions.push_back(std::move(instruction));
  }
}

}  // namespace

Program keep_narrow(Program program) {
  const auto is_pack = [](const Instruction& each) {
    return std::holds_alternative<op::Pack>(each.op);
  };
  if (std::ranges::none_of(program.instructions, is_pack)) return program;
  release_wide_tensors(program);
  merge_repeated_packs(program);
  return program;
}

}  // namespace mantissa
