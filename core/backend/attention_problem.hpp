// Attention or its gradient as a GPU's library sees it: which cases it takes, and in what room.
#pragma once

#include <optional>

#include "core/backend/device_info.hpp"
#include "core/backend/program.hpp"

namespace mantissa {

struct AttentionProblem {
  /// The order of `matrices`. Only the gradient has the last four.
  enum Role : std::uint8_t { Q, K, V, Y, Dy, Dq, Dk, Dv };

  /// Over (batch, head, position, depth). An axis of one place has a stride that libraries accept.
  struct Matrices {
    TensorId tensor;
    Index offset;
    std::array<Index, 4> extents, strides;
  };

  /// Of every address and stride that an engine is given, in bytes.
  static constexpr Index alignment = 16;

  /// Nothing for any other op.
  static std::optional<AttentionProblem> of(const Program& program, const Op& op);

  bool is_backward() const { return matrices.size() > Dy; }
  /// Of one example: how many log sums it has.
  Index rows() const { return terms.heads * terms.queries; }

  /// Whether cuDNN's fused engines may be asked. They round the probabilities and the scores'
  /// gradient to `format`, as tensor cores need, where the other kernels keep them in FP32.
  bool suits_engines(const DeviceInfo& gpu) const;

  /// The workspace that an engine needs for so many examples.
  Index engine_bytes(Index examples) const;
  /// The most examples that an engine can take at once in this workspace. It may be zero.
  Index part_within(Index bytes) const;
  AttentionProblem with_batch(Index examples) const;

  op::AttentionTerms terms;
  Format format;
  bool has_one_type;
  std::vector<Matrices> matrices;
};

}  // namespace mantissa
