// A few ops over seeded random tensors, to hold a back end against something that is trusted.
#pragma once

#include "core/backend/backend.hpp"

namespace mantissa {

/// Each tensor's values, by id.
using TensorValues = std::vector<std::vector<double>>;

struct Disagreement {
  double error = 0;   ///< The worst difference, as a share of its tensor's largest value.
  std::string fault;  ///< A sentence; empty if all lies within the tolerance.
};

class OpCase {
 public:
  /// Replaces the values that the program's one op writes.
  using Reference = std::function<void(const Program&, TensorValues&)>;

  explicit OpCase(Format format) : format_(format) {}

  Format format() const { return format_; }
  DType type() const { return storage_of(format_); }
  DType wide() const { return accumulator_of(type()); }

  /// Uniform in [low, high). An op's output is made the same way, so a kernel must overwrite it.
  TensorId tensor(Shape shape, DType stored, double low = -1, double high = 1);
  TensorId tensor(Shape shape) { return tensor(shape, type()); }
  TensorId control(const UpdateControl& control);
  TensorId clock(const StepClock& clock);
  /// A new tensor of these extents, whose axes lie in this order, or else row by row.
  Strided strided(const std::vector<Index>& extents, const AxisOrder& order = {}, double low = -1,
                  double high = 1);
  void add(Op op) { program_.instructions.push_back({std::move(op)}); }

  const Program& program() const { return program_; }
  const TensorValues& values() const { return values_; }
  std::vector<double>& values(TensorId id) { return values_[id]; }

  /// Op by op, each on the reference's inputs.
  Disagreement compare(Backend& backend, const Reference& reference) const;

 private:
  Disagreement difference(TensorId id, const std::vector<double>& got,
                          const std::vector<double>& wanted, bool has_rounded_terms) const;

  Format format_;
  Program program_;
  TensorValues values_;
  Index state_bytes_ = 0;
};

/// Every tensor of an `OpCase`'s program after its ops. Throws if one wrote outside its tensors.
TensorValues run_guarded(Backend& backend, Program program, const TensorValues& values);

}  // namespace mantissa
