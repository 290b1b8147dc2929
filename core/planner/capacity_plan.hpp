// What the planner was asked, and its answer.
#pragma once

#include "core/backend/breakdown.hpp"
#include "core/graph/dims.hpp"
#include "core/planner/speed_estimate.hpp"
#include "core/runs/settings.hpp"

namespace mantissa {

enum class PlannedFramework : std::uint8_t { Mantissa, PyTorch };

/// The GPU is the settings' `gpu`. With neither that nor a memory size, it is their device.
struct PlanOptions {
  PlannedFramework framework = PlannedFramework::Mantissa;
  Layout layout = Layout::Nchw;
  Index memory = 0;    ///< In place of the GPU's or the device's.
  Index channels = 0;  ///< In place of the data's, as are the classes.
  Index classes = 0;
};

struct RecipeCapacity {
  struct Point {
    Index x, y;
  };

  Recipe recipe;
  Breakdown memory;  ///< At the settings' batch.
  Index max_batch = 0;
  Index recommended_batch = 0;
  std::optional<SpeedEstimate> speed;  ///< On a GPU.
  std::vector<Point> bytes_by_batch, batch_by_resolution;
};

struct LayerCost {
  std::string name;
  Dims output;
  Index parameters = 0;
  double flops = 0;  ///< Forward, for one example.
  /// In the first recipe. The output is that of a whole batch.
  Index weight_bytes = 0;
  Index output_bytes = 0;
};

struct CapacityPlan {
  Settings settings;  ///< With every default filled in.
  PlanOptions options;
  Dims input;
  Index classes = 0;
  Index parameters = 0;
  std::optional<GpuSpec> gpu;
  std::string device;  ///< Whose workspaces Mantissa's numbers hold, if not the GPU's.
  Index memory = 0;
  Index reserve = 0;  ///< What a recommended batch leaves free.
  std::vector<RecipeCapacity> recipes;
  std::vector<LayerCost> layers;

  bool is_for_pytorch() const { return options.framework == PlannedFramework::PyTorch; }
  std::string_view memory_kind() const { return is_for_pytorch() ? "estimated" : "planned"; }
};

}  // namespace mantissa
