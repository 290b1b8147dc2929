// Moves a run's state, or a part of it, into another buffer or another recipe.
#pragma once

#include "core/compile/compiled_model.hpp"

namespace mantissa {

UpdateControl read_control(const CompiledModel& compiled, const Buffer& state, std::size_t group);
void write_control(const CompiledModel& compiled, Buffer& state, std::size_t group,
                   const UpdateControl& control);

void copy_state(const CompiledModel& compiled, const Buffer& from, Buffer& to);

/// The parameters of one group or of all, from any master copy. The controls are set to neither
/// scale nor step.
void copy_weights(const CompiledModel& compiled, const Buffer& from,
                  const CompiledModel& to_compiled, Buffer& to,
                  std::optional<std::size_t> group = std::nullopt);

/// All that training goes on from. The loss scale carries over only to a recipe that has the same
/// loss scaler.
void convert_state(const CompiledModel& compiled, const Buffer& from,
                   const CompiledModel& to_compiled, Buffer& to);

}  // namespace mantissa
