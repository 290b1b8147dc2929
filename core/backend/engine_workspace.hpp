// The workspace that a GPU gives a matmul, a convolution or attention. The rule is kept apart from
// the GPU's back end, so that planning for a GPU needs none.
#pragma once

#include "core/backend/backend.hpp"

namespace mantissa {

inline bool is_product(const Op& op) {
  return std::holds_alternative<op::MatMul>(op) || std::holds_alternative<op::Convolve>(op);
}

inline bool needs_engine(const Op& op) {
  return is_product(op) || std::holds_alternative<op::Attention>(op) ||
         std::holds_alternative<op::AttentionBackward>(op);
}

/// For an op that `needs_engine`. Throws `InputError` if MANTISSA_CUDA_WORKSPACE is not a size.
Index engine_workspace_bytes(const Program& program, const Op& op, const DeviceInfo& gpu);

/// How much of a workspace may go to an engine's copies of its tensors. It needs a little more.
constexpr Index room_for_copies(Index workspace_bytes) {
  return workspace_bytes - workspace_bytes / 16;
}

}  // namespace mantissa
