// mantissa-cli round: what a number becomes in a format.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

std::string remark(Format format, double value, double rounded) {
  if (std::isnan(value)) return "not a number";
  if (rounded == value) return "exact";
  if (std::isinf(rounded)) return "overflow";
  if (rounded == 0) return "underflow";
  const FormatInfo& target = info(format);
  if (target.saturates && std::abs(value) > target.largest) return "saturated";
  return fmt::format("relative error {:.2g}{}", std::abs((rounded - value) / value),
                     std::ilogb(rounded) < target.least_exponent() ? ", subnormal" : "");
}

}  // namespace

int execute(const RoundCommand& command) {
  std::vector<std::string> arguments = command.arguments;
  std::erase(arguments, "--");
  if (arguments.size() < 2) {
    throw InputError("round needs a format and a value, as in: mantissa-cli round fp16 0.1");
  }
  const auto format = find_format(lower_case(arguments.front()));
  if (!format) {
    std::vector<std::string> names;
    for (const FormatInfo& known : all_formats()) names.emplace_back(known.name);
    throw InputError(
        fmt::format("There is no format \"{}\". Use {}.", arguments.front(), join(names, ", ")));
  }
  std::string lines;
  for (const std::string& text : std::span(arguments).subspan(1)) {
    const auto value = parse_double(text);
    if (!value) {
      throw InputError(
          fmt::format("\"{}\" is not a number. Write it like 0.1, -2.5e-8, inf or nan.", text));
    }
    const double rounded = round_to(*format, *value);
    lines += fmt::format("{:<24} from {}: {}\n", exact_text(rounded), trimmed(text),
                         remark(*format, *value, rounded));
  }
  fmt::print("{}", lines);
  return 0;
}

}  // namespace mantissa
