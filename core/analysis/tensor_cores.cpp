#include "core/analysis/tensor_cores.hpp"

#include <fmt/core.h>

#include "core/backend/convolution_problem.hpp"

namespace mantissa {

std::optional<double> tensor_core_share(std::span<const EngineChoice> engines) {
  double total = 0;
  double on_tensor_cores = 0;
  for (const EngineChoice& choice : engines) {
    if (!is_for_tensor_cores(choice.format)) continue;
    total += choice.flops;
    if (choice.tensor_cores) on_tensor_cores += choice.flops;
  }
  return total > 0 ? std::optional(on_tensor_cores / total) : std::nullopt;
}

std::string low_share_text(const RunRecord& run) {
  const double share = run.summary.tensor_core_share.value_or(1);
  if (share >= expected_tensor_core_share) return {};
  return fmt::format("{:.0f}% on tensor cores", std::floor(100 * share));
}

}  // namespace mantissa
