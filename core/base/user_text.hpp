// Titles and paths, which may hold any character, for places that would obey some of them.
#pragma once

#include <string>
#include <string_view>

namespace mantissa {

/// As `printable`, and with a space for each line break: for a cell, a label or a comment in code.
std::string one_line(std::string_view text);

/// As one argument of a shell command. It is quoted only if it needs to be.
std::string shell_word(std::string_view text);

}  // namespace mantissa
