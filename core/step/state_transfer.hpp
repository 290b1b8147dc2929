// Moves a run's state, or a part of it, into another buffer or another recipe.
#pragma once

#include "core/graph/run_plan.hpp"

namespace mantissa {

UpdateControl read_control(const RunPlan& plan, const Buffer& state, std::size_t network);
void write_control(const RunPlan& plan, Buffer& state, std::size_t network,
                   const UpdateControl& control);

void copy_state(const RunPlan& plan, const Buffer& from, Buffer& to);

/// The parameters of one network or of all, from any master copy. The controls are set to neither
/// scale nor step.
void copy_weights(const RunPlan& plan, const Buffer& from, const RunPlan& to_plan, Buffer& to,
                  std::optional<std::size_t> network = std::nullopt);

/// All that training goes on from. The loss scale starts afresh unless its policy is the same.
void convert_state(const RunPlan& plan, const Buffer& from, const RunPlan& to_plan, Buffer& to);

}  // namespace mantissa
