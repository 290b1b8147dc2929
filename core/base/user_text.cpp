#include "core/base/user_text.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"

namespace mantissa {

std::string one_line(std::string_view text) {
  std::string line = printable(std::string(text));
  std::replace(line.begin(), line.end(), '\n', ' ');
  return line;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view("+,-./:_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text)
    word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return word + "'";
}

}  // namespace mantissa
