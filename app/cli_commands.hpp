// The commands of mantissa-cli. Each returns the exit status.
#pragma once

#include "app/command_line.hpp"

namespace mantissa {

int execute(const RunCommand& command);
int execute(const RoundCommand& command);
int execute(const DoctorCommand& command);

}  // namespace mantissa
