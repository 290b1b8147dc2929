// A plan as `mantissa-cli plan --json` prints it.
#pragma once

#include "core/planner/capacity_plan.hpp"

namespace mantissa {

std::string plan_to_json(const CapacityPlan& plan);
std::string layers_to_json(const CapacityPlan& plan);

}  // namespace mantissa
