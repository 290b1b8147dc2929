// mantissa-cli: the engine without Qt, for servers and scripts.
#include "app/cli_commands.hpp"
#include "app/exit_status.hpp"

int main(int argc, char** argv) {
  using namespace mantissa;
  return exit_status_of("mantissa-cli", [&] {
    return std::visit([](const auto& command) { return execute(command); }, parse_cli(argc, argv));
  });
}
