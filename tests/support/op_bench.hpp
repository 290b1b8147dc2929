// Runs a few ops on a back end, and holds them against the reference and finite differences.
#pragma once

#include "tests/support/helpers.hpp"
#include "tests/support/reference_ops.hpp"

namespace mantissa::test {

class OpBench {
 public:
  explicit OpBench(Format format, Backend& backend = cpu()) : format_(format), backend_(backend) {}

  DType type() const { return storage_of(format_); }
  DType wide() const { return accumulator_of(type()); }

  /// Uniform in [low, high). An op's output is made the same way, so a kernel must overwrite it.
  TensorId tensor(Shape shape, DType stored, double low = -1, double high = 1);
  TensorId tensor(Shape shape) { return tensor(shape, type()); }
  TensorId control(const UpdateControl& control);
  std::vector<double>& values(TensorId id) { return values_[id]; }

  void add(Op op) { program_.instructions.push_back({std::move(op)}); }

  /// Every tensor after all the ops. Fails if a kernel wrote outside its tensors.
  Values run() const { return run(program_, values_); }

  /// Op by op, each on the reference's inputs.
  void expect_matches_reference() const;

  /// `dx` must be the gradient with respect to `x` of the sum of y times dy. FP64 only.
  void expect_gradient(TensorId x, TensorId dx, TensorId y, TensorId dy) const;

 private:
  Values run(Program program, const Values& values) const;
  void expect_close(TensorId id, const std::vector<double>& got,
                    const std::vector<double>& wanted) const;

  Format format_;
  Backend& backend_;
  Program program_;
  Values values_;
  Index state_bytes_ = 0;
};

}  // namespace mantissa::test
