// mantissa-cli round: what a number becomes in a format.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {

int execute(const RoundCommand& command) {
  std::vector<std::string> arguments = command.arguments;
  std::erase(arguments, "--");
  if (arguments.size() < 2) {
    throw InputError("round needs a format and a value, as in: mantissa-cli round fp16 0.1");
  }
  const Format format = parse_format(arguments.front());
  std::string lines;
  for (const std::string& text : std::span(arguments).subspan(1)) {
    const auto value = parse_double(text);
    if (!value) {
      throw InputError(
          fmt::format("\"{}\" is not a number. Write it like 0.1, -2.5e-8, inf or nan.", text));
    }
    const double rounded = round_to(format, *value);
    lines += fmt::format("{:<24} from {}: {}\n", exact_text(rounded), trimmed(text),
                         rounding_remark(format, *value));
  }
  fmt::print("{}", lines);
  return 0;
}

}  // namespace mantissa
