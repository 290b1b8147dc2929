// How much of a run's arithmetic was on tensor cores, and what that means for its speed.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// Below this share, the table and the Speed chart show it.
inline constexpr double expected_tensor_core_share = 0.95;

/// By FLOPs, of the ops in TF32, FP16 or BF16. Empty if there are none.
std::optional<double> tensor_core_share(std::span<const EngineChoice> engines);

/// `82% on tensor cores`, or nothing if the run's share is as expected.
std::string low_share_text(const RunRecord& run);

/// Gathers the runs with a low share into one sentence, which stays short however many they are.
class LowShares {
 public:
  void add(std::string label, const RunRecord& run);

  /// With no full stop. Empty if every share is as expected.
  std::string sentence() const;

 private:
  std::vector<std::pair<std::string, int>> percents_;
};

}  // namespace mantissa
