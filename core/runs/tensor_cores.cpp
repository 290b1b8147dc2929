#include "core/runs/tensor_cores.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/backend/convolution_problem.hpp"

namespace mantissa {
namespace {

std::optional<int> low_percent(const RunRecord& run) {
  const double share = run.summary.tensor_core_share.value_or(1);
  if (share >= 0 && share < expected_tensor_core_share) return static_cast<int>(100 * share);
  return std::nullopt;
}

}  // namespace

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
  const std::optional<int> percent = low_percent(run);
  return percent ? fmt::format("{}% on tensor cores", *percent) : "";
}

void LowShares::add(std::string label, const RunRecord& run) {
  if (const auto percent = low_percent(run)) percents_.emplace_back(std::move(label), *percent);
}

std::string LowShares::sentence() const {
  if (percents_.empty()) return {};
  const auto& [label, percent] = percents_.front();
  if (percents_.size() <= 2) {
    std::string text = fmt::format("{} ran {}% on tensor cores", label, percent);
    if (percents_.size() == 2)
      text += fmt::format(", and {} {}%", percents_[1].first, percents_[1].second);
    return text;
  }
  const auto [low, high] = std::minmax_element(
      percents_.begin(), percents_.end(), [](auto& a, auto& b) { return a.second < b.second; });
  const std::string from = low->second == high->second ? "" : fmt::format("{}% to ", low->second);
  return fmt::format("{} runs ran {}{}% on tensor cores", percents_.size(), from, high->second);
}

}  // namespace mantissa
