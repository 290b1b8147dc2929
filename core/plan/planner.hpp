// Answers "what batch fits, and how fast will it be?" without training or allocating.
#pragma once

#include "core/run/plan.hpp"

namespace mantissa {

class Planner {
 public:
  /// It opens the device only if the answer depends on it. Throws `InputError`, as `plan` does.
  Planner(const Experiment& experiment, const PlanOptions& options);

  Plan plan();

  /// Memory against batch, and the largest batch against resolution. They take many plans, so
  /// `goes_on` is asked between them.
  void add_curves(Plan& plan, const std::function<bool()>& goes_on);

 private:
  Breakdown memory_at(const Model& model, const Recipe& recipe, Index batch);
  Index batch_in(const Model& model, const Recipe& recipe, Index room);

  Plan asked_;
  Model model_;
  StepOptions step_;
  std::unique_ptr<WorkspaceRule> workspaces_;
};

/// A card of the catalogue gives its products what a real one would, and its other ops a cap.
std::unique_ptr<WorkspaceRule> workspaces_of(const CardSpec& card);

}  // namespace mantissa
