// mantissa export and mantissa report, which need no display. Each returns the exit status.
#pragma once

#include "app/window_parser.hpp"

namespace mantissa {

int execute(const ExportCommand& command, char** argv);
int execute(const ReportCommand& command, char** argv);

}  // namespace mantissa
