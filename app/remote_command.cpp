// mantissa-cli serve, and the commands that only print, on another machine.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/remote/server.hpp"

namespace mantissa {

int execute(const RemoteCommand& command) {
  const std::optional<ProgramOutput> printed = perform_on_terminal(command.request).answer.printed;
  if (!printed) return 1;
  fmt::print("{}", printable(printed->output));
  fmt::print(stderr, "{}", printable(printed->errors));
  return printed->status;
}

// A login node may end the job's process, and that must not cancel its work in Slurm.
int execute(const ServeCommand& command) {
  command.job.empty() ? remote::serve()
                      : remote::DetachedJob(command.job).run(detachable_control());
  return 0;
}

}  // namespace mantissa
