// mantissa-cli: the engine without Qt, for servers and scripts.
#include "app/cli_commands.hpp"

int main(int argc, char** argv) {
  using namespace mantissa;
  return exit_status_of("mantissa-cli", [&] {
    const auto command = parse_cli(argc, argv);
    if (const auto* run = std::get_if<RunCommand>(&command)) return execute(*run);
    if (const auto* round = std::get_if<RoundCommand>(&command)) return execute(*round);
    if (const auto* doctor = std::get_if<DoctorCommand>(&command)) return execute(*doctor);
    return 0;
  });
}
