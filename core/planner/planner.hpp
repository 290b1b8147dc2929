// Answers "what batch fits, and how fast will it be?" without training or allocating.
#pragma once

#include "core/compile/compiled_model.hpp"
#include "core/planner/capacity_plan.hpp"

namespace mantissa {

class Planner {
 public:
  /// It opens the device only if the answer depends on it. Throws `InputError`, as `plan` does.
  Planner(const Experiment& experiment, const PlanOptions& options);

  CapacityPlan plan();

  /// For each recipe, its training step as text: the graph after the passes, or the lowered
  /// program.
  std::string graph_text() const;
  std::string program_text();

  /// Memory against batch, and the largest batch against resolution. They take many plans, so
  /// `goes_on` is asked between them.
  void add_curves(CapacityPlan& plan, const std::function<bool()>& goes_on);

 private:
  Capacity capacity_in(PlannedFramework framework, const Recipe& recipe);
  Breakdown memory_at(PlannedFramework framework, const Model& model, const Recipe& recipe,
                      Index batch);
  Index batch_in(const Model& model, const Recipe& recipe, Index room);

  CapacityPlan asked_;
  bool is_free_memory_ = false;  ///< The memory is what a device has free.
  Model model_;
  StepOptions step_;
  std::unique_ptr<WorkspaceRule> workspaces_;
};

/// A GPU of the catalogue gives its matmuls what a real one would, and its other ops a cap.
std::unique_ptr<WorkspaceRule> workspaces_of(const GpuSpec& gpu);

}  // namespace mantissa
