// Runs a few ops on a back end, and holds them against the reference and finite differences.
#pragma once

#include "core/backend/self_test/device_check.hpp"
#include "core/backend/self_test/op_cases.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/reference_ops.hpp"

namespace mantissa::test {

class OpBench : public OpCase {
 public:
  explicit OpBench(Format format, Backend& backend = cpu()) : OpCase(format), backend_(backend) {}

  /// Every tensor after all the ops.
  TensorValues run() const { return run_guarded(backend_, program(), values()); }

  void expect_matches_reference() const;

  /// `dx` must be the gradient with respect to `x` of the sum of y times dy. FP64 only.
  void expect_gradient(TensorId x, TensorId dx, TensorId y, TensorId dy) const;

 private:
  Backend& backend_;
};

void expect_matches_reference(const OpFamily& family, Format format, Backend& backend);
void expect_nan_passes_on(Format format, Backend& backend);
/// Of every op that has a gradient.
void expect_gradients_match_finite_differences(Backend& backend);

std::string format_name(const ::testing::TestParamInfo<Format>& entry);

}  // namespace mantissa::test
