// The workspace that a GPU gives a matrix product or a convolution. The rule is kept apart from the
// GPU's back end, so that a plan for a card needs no card.
#pragma once

#include "core/backend/backend.hpp"

namespace mantissa {

/// For one engine. Throws `InputError` if the variable that sets it is not a size.
Index most_workspace_bytes();

struct CardProduct {
  static bool is_one(const Op& op) {
    return std::holds_alternative<op::MatMul>(op) || std::holds_alternative<op::Convolve>(op);
  }

  explicit CardProduct(const Op& op);

  /// Some of cuBLASLt's kernels round to 16 bits before they add a bias or an earlier result, so
  /// the sums are kept whole until a kernel of ours has added it.
  Index wide_sums_bytes(const Program& program) const;
  /// Of all its tensors, if they were stored as `type`.
  Index bytes_as(const Program& program, DType type) const;
  /// With FP32 copies of its tensors, if the card lacks the format or may lack an engine.
  Index workspace_bytes(const Program& program, const DeviceInfo& card) const;

  std::vector<TensorId> inputs;  ///< The two operands, then any bias.
  TensorId result;
  Format format;
  bool may_lack_engine;  ///< Even where the format is native.
};

}  // namespace mantissa
