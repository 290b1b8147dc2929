#include "core/planner/capacity_json.hpp"

#include "core/runs/json_fields.hpp"
#include "core/runs/measured_speed.hpp"

namespace mantissa {

using json::Json;

namespace {

std::string_view option_word(auto value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

Json capacity_entry(const Capacity& capacity) {
  return {{"bytes", capacity.memory.total()},
          {"bytes_kind", memory_kind_in(capacity.framework)},
          {"breakdown", json::written(capacity.memory)},
          {"max_batch", capacity.max_batch},
          {"recommended_batch", capacity.recommended_batch}};
}

}  // namespace

std::string plan_to_json(const CapacityPlan& plan) {
  const MeasuredSpeeds measured;
  Json list = Json::array();
  for (const RecipeCapacity& each : plan.recipes) {
    Json entry{{"precision", each.recipe.name},
               {"framework", option_word(each.framework)},
               {"parameters", plan.parameters},
               {"batch", plan.settings.batch},
               {"memory_bytes", plan.memory}};
    entry.update(capacity_entry(each));
    for (const Capacity& capacity : each.frameworks()) {
      if (each.other)
        entry["frameworks"][std::string(option_word(capacity.framework))] =
            capacity_entry(capacity);
      if (capacity.is_for_pytorch()) entry["adam_impl"] = option_word(plan.options.adam_impl);
    }
    if (plan.gpu) {
      const SpeedEstimate speed = each.speed.value_or(SpeedEstimate{});
      entry["gpu"] = plan.gpu->name;
      entry["images_per_second"] = {
          {"low", speed.low()}, {"central", speed.central()}, {"high", speed.high()}};
      entry["speed_kind"] = "estimated for eager PyTorch";
      entry["layout"] = plan.options.layout == ImageLayout::Nchw ? "nchw" : "nhwc";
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
