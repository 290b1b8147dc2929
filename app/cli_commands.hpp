// The commands of mantissa-cli. Each returns the exit status.
#pragma once

#include "app/command_line.hpp"

namespace mantissa {

int execute(const RunCommand& command);
int execute(const RoundCommand& command);

}  // namespace mantissa
