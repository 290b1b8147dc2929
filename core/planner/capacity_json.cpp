#include "core/planner/capacity_json.hpp"

#include "core/runs/json_fields.hpp"
#include "core/runs/measured_speed.hpp"

namespace mantissa {

using json::Json;

std::string plan_to_json(const CapacityPlan& plan) {
  const MeasuredSpeeds measured;
  Json list = Json::array();
  for (const RecipeCapacity& each : plan.recipes) {
    Json entry{{"precision", each.recipe.name},
               {"framework", plan.is_for_pytorch() ? "pytorch" : "mantissa"},
               {"parameters", plan.parameters},
               {"batch", plan.settings.batch},
               {"bytes", each.memory.total()},
               {"bytes_kind", plan.memory_kind()},
               {"breakdown", json::written(each.memory)},
               {"memory_bytes", plan.memory},
               {"max_batch", each.max_batch},
               {"recommended_batch", each.recommended_batch}};
    if (each.speed && plan.gpu) {
      const SpeedEstimate& speed = *each.speed;
      entry["gpu"] = plan.gpu->name;
      entry["images_per_second"] = {
          {"low", speed.low()}, {"central", speed.central()}, {"high", speed.high()}};
      entry["speed_kind"] = "estimated for eager PyTorch";
      entry["layout"] = plan.options.layout == Layout::Nchw ? "nchw" : "nhwc";
      entry["step_parts_ms"] = {{"arithmetic", speed.arithmetic_ms},
                                {"memory", speed.memory_ms},
                                {"overhead", speed.overhead_ms}};
      entry["explanation"] = explain_speed(speed, each.recipe, *plan.gpu);
    }
    if (const auto speed = measured.find({plan.settings, plan.parameters, each.recipe}))
      entry["measured"] = {{"gpu", measured.gpu()}, {"images_per_second", *speed}};
    list.push_back(std::move(entry));
  }
  return json::text_of(list);
}

std::string layers_to_json(const CapacityPlan& plan) {
  Json list = Json::array();
  for (const LayerCost& layer : plan.layers) {
    Dims shape(layer.output.begin() + 1, layer.output.end());
    shape.resize(std::max<std::size_t>(3, shape.size()), 1);  // A row is an image of one pixel.
    list.push_back({{"layer", layer.name},
                    {"shape", shape},
                    {"parameters", layer.parameters},
                    {"flops", layer.flops},
                    {"weight_bytes", layer.weight_bytes},
                    {"output_bytes", layer.output_bytes}});
  }
  return json::text_of(list);
}

}  // namespace mantissa
