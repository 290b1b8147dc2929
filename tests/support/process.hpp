// Runs one of the programs as a script would.
#pragma once

#include <sys/wait.h>

#include "core/base/files.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

struct ProcessResult {
  int status;
  std::string out, err;
};

/// Runs a shell command in `folder`, with no display and with the programs on the path.
inline ProcessResult shell(const fs::path& folder, const std::string& command) {
  const TempFolder streams;
  const std::string line =
      "cd '" + folder.string() +
      "' && unset DISPLAY WAYLAND_DISPLAY QT_QPA_PLATFORM && PATH='" MANTISSA_BIN "':$PATH && { " +
      command + "; } >'" + (streams / "out").string() + "' 2>'" + (streams / "err").string() + "'";
  // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor)
  const int status = std::system(line.c_str());
  return {WEXITSTATUS(status), read_file(streams / "out"), read_file(streams / "err")};
}

/// Builds a German locale in `folder`, and returns what to put before a command to use it.
inline std::string decimal_comma_locale(const fs::path& folder) {
  const std::string prefix = "LOCPATH='" + folder.string() + "' LC_ALL=de_DE.UTF-8 ";
  shell(folder, "localedef -i de_DE -f UTF-8 ./de_DE.UTF-8");
  EXPECT_EQ(shell(folder, prefix + "locale decimal_point").out, ",\n");
  return prefix;
}

}  // namespace mantissa::test
