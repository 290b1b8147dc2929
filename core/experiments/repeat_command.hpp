// Shell commands that train the same runs again.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/experiments/lesson.hpp"

namespace mantissa {

/// `command` is `run` or `sweep`. What options cannot say comes as an experiment file in the text.
std::string command_for(std::string_view command, const Experiment& experiment);

std::string command_for(const Lesson& lesson);

/// As few as cover the runs, a line each.
std::string commands_for(std::span<const RunRecord> runs);

}  // namespace mantissa
