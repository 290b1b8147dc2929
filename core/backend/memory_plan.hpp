// Places a program's scratch tensors in one arena, by their lifetimes.
#pragma once

#include <array>

#include "core/backend/backend.hpp"

namespace mantissa {

/// A part of the arena, and the ops during which it is in use.
struct ArenaBlock {
  Range ops;
  Range bytes;
  Purpose purpose = Purpose::Activations;
};

/// Gives every op its workspace and every scratch tensor its offset, and sets `arena_bytes`.
std::vector<ArenaBlock> plan_arena(Program& program, WorkspaceRule& device);

/// What is in use during each op, the state included.
std::vector<Breakdown> memory_by_op(const Program& program, const std::vector<ArenaBlock>& blocks);

}  // namespace mantissa
