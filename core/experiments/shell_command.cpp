#include "core/experiments/shell_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace mantissa {
namespace {

std::string json_escape(char letter) {
  return fmt::format("\\u{:04x}", static_cast<int>(letter));
}

/// The pieces of JSON after which a line may end as it is, each as the characters and escapes
/// between which it may be continued. None holds anything that a here-document would expand.
std::vector<std::vector<std::string>> phrases_of(std::string_view json) {
  std::vector<std::vector<std::string>> phrases(1);
  bool is_in_string = false;
  char previous = 0;
  while (!json.empty()) {
    const char letter = json.front();
    const std::string_view unit = json.substr(0, json.starts_with("\\u") ? 6
                                                 : letter == '\\'        ? 2
                                                                         : 1);
    json.remove_prefix(unit.size());
    const bool is_unsafe = letter == '$' || letter == '`' || letter == '\x7f' || unit == "\\\\" ||
                           (letter == ' ' && previous == ' ');
    phrases.back().push_back(is_unsafe ? json_escape(letter) : std::string(unit));
    if (letter == '"') is_in_string = !is_in_string;
    if (letter == ',' && !is_in_string) phrases.emplace_back();
    previous = letter;
  }
  return phrases;
}

}  // namespace

bool survives_printing(std::string_view part) {
  return part.size() + 2 <= command_columns && part.find("  ") == std::string_view::npos &&
         std::all_of(part.begin(), part.end(),
                     [](char letter) { return letter >= ' ' && letter <= '~'; });
}

std::string wrapped_command(std::span<const std::string> parts) {
  std::string text;
  std::size_t used = 0;
  for (const std::string& part : parts) {
    const bool breaks = used + 1 + part.size() + 2 > command_columns;
    if (used > 0) text += breaks ? " \\\n" : " ";
    used = (used > 0 && !breaks ? used + 1 : 0) + part.size();
    text += part;
  }
  return text;
}

// The delimiter is not quoted, so that a backslash continues a string on the next line.
std::string command_with_input(std::string_view command, std::string_view json) {
  std::string text = fmt::format("{} /dev/stdin <<END\n", command);
  std::size_t line_start = text.size();
  const auto end_line_if_full = [&](std::size_t needed, std::string_view ending) {
    if (text.size() == line_start || text.size() - line_start + needed < command_columns) return;
    line_start = text.append(ending).size();
  };
  for (const std::vector<std::string>& phrase : phrases_of(json)) {
    std::size_t length = 0;
    for (const std::string& unit : phrase) length += unit.size();
    end_line_if_full(length, "\n");
    for (const std::string& unit : phrase) {
      end_line_if_full(unit.size(), "\\\n");
      text += unit == " " && text.size() == line_start ? json_escape(' ') : unit;
    }
  }
  return text + "\nEND";
}

}  // namespace mantissa
