#include "core/train/divergence.hpp"

#include <fmt/core.h>

namespace mantissa {

std::optional<std::string> DivergenceWatch::add(const StepMetrics& metrics,
                                                bool non_finite_weights) {
  if (non_finite_weights) {
    return fmt::format("A weight became NaN or infinite at step {}.", metrics.step);
  }
  bool hopeless = false;
  for (std::size_t group = 0; group < groups_; ++group)
    hopeless = hopeless || is_hopeless(metrics.update(group));
  hopeless_steps_ = hopeless ? hopeless_steps_ + 1 : 0;
  if (hopeless_steps_ < patience) return std::nullopt;
  return fmt::format(
      "From step {} on, the loss was not finite or the gradient overflowed at the lowest loss "
      "scale, {} steps in a row.",
      metrics.step - patience + 1, patience);
}

bool DivergenceWatch::is_hopeless(const UpdateMetrics& update) const {
  const bool at_floor = scale_.mode == ScaleMode::Dynamic && update.loss_scale <= LossScale::floor;
  return !std::isfinite(update.loss) || (update.skipped && at_floor);
}

}  // namespace mantissa
