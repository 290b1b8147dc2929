#include "core/backend/memory_plan.hpp"

#include <algorithm>
#include <numeric>

#include "core/backend/arena_allocator.hpp"

namespace mantissa {
namespace {

void add_workspaces(Program& program, WorkspaceRule& device) {
  for (Instruction& instruction : program.instructions) {
    const Index bytes = device.workspace_bytes(program, instruction.op);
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
  const auto touch = [&](TensorId id, Index op) {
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
    const TensorId from = access.reusable;
    if (from == no_tensor || lives[from].end != op + 1) continue;
    const TensorId to = access.writes.front();
    const bool is_output = std::count(program.outputs.begin(), program.outputs.end(), from) > 0;
    if (!is_output && program[from].space == Space::Arena &&
        program[from].type == program[to].type) {
      owner[to] = owner[from];
    }
  }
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
    if (tensor.space == Space::State) state[tensor.purpose] += tensor.padded_bytes();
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
