// Decides when a run has diverged.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

class DivergenceWatch {
 public:
  static constexpr Index patience = 50;

  DivergenceWatch(Task task, const LossScale& scale)
      : groups_(traits_of(task).groups.size()), scale_(scale) {}

  /// The reason, in a sentence, if the run ends with this step.
  std::optional<std::string> add(const StepMetrics& metrics, bool non_finite_weights);

 private:
  bool is_hopeless(const UpdateMetrics& update) const;

  std::size_t groups_;
  LossScale scale_;
  Index hopeless_steps_ = 0;
};

}  // namespace mantissa
