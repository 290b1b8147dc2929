// A plan as `mantissa-cli plan --json` prints it.
#pragma once

#include "core/run/plan.hpp"

namespace mantissa {

std::string plan_to_json(const Plan& plan);
std::string layers_to_json(const Plan& plan);

}  // namespace mantissa
