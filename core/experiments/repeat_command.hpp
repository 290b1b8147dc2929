// Shell commands that train the same runs again.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/experiments/lesson.hpp"

namespace mantissa {

/// `command` is `run` or `sweep`. What options cannot say comes as an experiment file in the text.
std::string command_for(std::string_view command, const Experiment& experiment);

/// As few as cover the runs, each from the start of a line. They hold the models as the runs saved
/// them, so they do not depend on any model file.
std::string commands_for(std::span<const RunRecord> runs);

/// One command for the runs that are its cells, and then those for any other runs.
std::string commands_for(const Sweep& sweep, std::span<const RunRecord> runs);
/// Likewise. Unless the lesson is built in, its file comes in the text.
std::string commands_for(const Lesson& lesson, std::span<const RunRecord> runs);

}  // namespace mantissa
