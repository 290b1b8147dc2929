// mantissa export and mantissa report, which need no display. Each returns the exit status.
#pragma once

#include <QTemporaryDir>

#include "app/window_parser.hpp"

namespace mantissa {

/// An application that is made while this exists needs no display.
class OffscreenPlatform {
 public:
  OffscreenPlatform();

 private:
  QTemporaryDir runtime_;  ///< Qt warns if there is none, as on many servers.
};

int execute(const ExportCommand& command, char** argv);
int execute(const ReportCommand& command, char** argv);

}  // namespace mantissa
