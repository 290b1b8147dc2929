// A program as text, for `mantissa-cli plan --program`.
#pragma once

#include "core/backend/program.hpp"

namespace mantissa {

/// A line an op, as in `forward   t4: fp16[8,1,1,10]@512 = matmul[...](t2, t3)  # fc (linear)`.
/// Where a tensor is written, it has its type, its stored shape and its offset in the arena. The
/// state's tensors go by their names.
std::string to_text(const Program& program);

}  // namespace mantissa
