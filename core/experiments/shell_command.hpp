// Shell commands that still run after they have been printed, and copied from the page.
//
// A PDF keeps neither runs of spaces nor characters that its font lacks, and a reader cannot tell a
// line that was wrapped from two lines. These commands are therefore printable ASCII with single
// spaces, and are broken only where the shell joins them again.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace mantissa {

inline constexpr std::size_t command_columns = 96;

/// Whether it is printable ASCII with single spaces, and fits on a line of a command.
bool survives_printing(std::string_view part);

/// The parts with spaces between them. Each must survive printing, and is never broken.
std::string wrapped_command(std::span<const std::string> parts);

/// `command`, reading a file from its standard input. `json` is ASCII, with no space between
/// tokens.
std::string command_with_input(std::string_view command, std::string_view json);

}  // namespace mantissa
