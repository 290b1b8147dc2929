// Rewrites an op's strides, so that it finds a tensor's elements in another tensor.
#pragma once

#include "core/backend/program.hpp"

namespace mantissa {

/// The elements of `from`, in its own order, lie in `to` along `walk`.
struct Relocation {
  TensorId from, to;
  Walk walk;
};

/// The same op on `to`. Empty unless it is attention or a batched matmul, takes the whole of
/// `from`, and keeps contiguous rows or columns.
std::optional<Op> retargeted(const Program& program, Op op, const Relocation& relocation);

}  // namespace mantissa
