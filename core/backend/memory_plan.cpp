#include "core/backend/memory_plan.hpp"

#include <algorithm>
#include <numeric>

#include "core/backend/arena_allocator.hpp"

namespace mantissa {
namespace {

void add_workspaces(Program& program, WorkspaceRule& device) {
  for (Instruction& instruction : program.instructions) {
    Index bytes = device.workspace_bytes(program, instruction.op);
    // A probe runs the parts in the same arena.
    for (const FusedPart& part : instruction.parts)
      bytes = std::max(bytes, device.workspace_bytes(program, part.op));
    if (bytes == 0) continue;
    instruction.workspace = static_cast<TensorId>(program.tensors.size());
    program.tensors.push_back(
        {instruction.label + " workspace", DType::U8, {.c = bytes}, Purpose::Workspace});
  }
}

/// The ops from each tensor's first use to its last.
std::vector<Range> lifetimes(const Program& program) {
  const Index ops = std::ssize(program.instructions);
  std::vector<Range> lives(program.tensors.size(), Range{ops, 0});
  const auto touch = [&](TensorId used, Index op) {
    const TensorId id = program.storage_of(used);
    lives[id] = {std::min(lives[id].begin, op), std::max(lives[id].end, op + 1)};
  };
  for (const TensorId id : program.inputs) touch(id, 0);
  for (const TensorId id : program.outputs) touch(id, ops - 1);
  for (Index op = 0; op < ops; ++op) {
    const Instruction& instruction = program.instructions[op];
    const Access access = access_of(instruction.op);
    for (const TensorId id : access.reads) touch(id, op);
    for (const TensorId id : access.writes) touch(id, op);
    if (instruction.workspace != no_tensor) touch(instruction.workspace, op);
  }
  return lives;
}

/// For each tensor, the one whose memory it lives in: itself, unless an op works in place.
std::vector<TensorId> owners(const Program& program, const std::vector<Range>& lives) {
  std::vector<TensorId> owner(program.tensors.size());
  std::iota(owner.begin(), owner.end(), 0);
  for (Index op = 0; op < std::ssize(program.instructions); ++op) {
    const Access access = access_of(program.instructions[op].op);
    if (access.reusable == no_tensor) continue;
    const TensorId from = program.storage_of(access.reusable);
    const TensorId to = program.storage_of(access.writes.front());
    const auto shares_it = [&](TensorId id) { return program.storage_of(id) == from; };
    if (lives[from].end == op + 1 && lives[to].begin == op && program[from].space == Space::Arena &&
        program[from].type == program[to].type && program[from].bytes() == program[to].bytes() &&
        std::none_of(program.outputs.begin(), program.outputs.end(), shares_it)) {
      owner[to] = owner[from];
    }
  }
  for (TensorId id = 0; id < std::ssize(owner); ++id) owner[id] = owner[program.storage_of(id)];
  return owner;
}

/// Largest first, each at the lowest offset that is free for its whole life.
void place(std::vector<ArenaBlock*> blocks, Index ops) {
  std::stable_sort(blocks.begin(), blocks.end(), [](const ArenaBlock* a, const ArenaBlock* b) {
    return a->bytes.size() > b->bytes.size();
  });
  ArenaAllocator arena(ops);
  for (ArenaBlock* block : blocks) block->bytes = arena.allocate(block->ops, block->bytes.size());
}

}  // namespace

std::vector<ArenaBlock> plan_arena(Program& program, WorkspaceRule& device) {
  add_workspaces(program, device);
  const std::vector<Range> lives = lifetimes(program);
  const std::vector<TensorId> owner = owners(program, lives);

  std::vector<ArenaBlock> block_of(program.tensors.size());
  std::vector<ArenaBlock*> blocks;
  for (TensorId id = 0; id < std::ssize(program.tensors); ++id) {
    if (program[id].space != Space::Arena || owner[id] != id) continue;
    block_of[id] = {lives[id], {0, program[id].padded_bytes()}, program[id].purpose};
    blocks.push_back(&block_of[id]);
  }
  for (TensorId id = 0; id < std::ssize(program.tensors); ++id) {
    Range& ops = block_of[owner[id]].ops;
    ops.end = std::max(ops.end, lives[id].end);
  }
  place(blocks, std::ssize(program.instructions));

  for (TensorId id = 0; id < std::ssize(program.tensors); ++id) {
    Tensor& tensor = program.tensors[id];
    if (tensor.space == Space::Arena) tensor.offset = block_of[owner[id]].bytes.begin;
  }
  std::vector<ArenaBlock> placed;
  placed.reserve(blocks.size());
  for (const ArenaBlock* block : blocks) {
    program.arena_bytes = std::max(program.arena_bytes, block->bytes.end);
    placed.push_back(*block);
  }
  return placed;
}

std::vector<Breakdown> memory_by_op(const Program& program, const std::vector<ArenaBlock>& blocks) {
  Breakdown state;
  for (const Tensor& tensor : program.tensors) {
    if (tensor.space == Space::State && tensor.view_of == no_tensor)
      state[tensor.purpose] += tensor.padded_bytes();
  }
  std::vector<Breakdown> changes(program.instructions.size() + 1);
  for (const ArenaBlock& block : blocks) {
    if (block.ops.size() <= 0) continue;
    changes[block.ops.begin][block.purpose] += block.bytes.size();
    changes[block.ops.end][block.purpose] -= block.bytes.size();
  }
  std::vector<Breakdown> in_use;
  in_use.reserve(program.instructions.size());
  for (std::size_t op = 0; op < program.instructions.size(); ++op) {
    for (std::size_t purpose = 0; purpose < purpose_count; ++purpose)
      state.bytes.at(purpose) += changes[op].bytes.at(purpose);
    in_use.push_back(state);
  }
  return in_use;
}

}  // namespace mantissa
