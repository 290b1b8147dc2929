#include "core/experiments/export/python_text.hpp"

#include <fmt/core.h>

#include "core/base/json.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// A file's name need not be UTF-8.
std::string python_file_name(std::string_view bytes) {
  std::string literal;
  for (const unsigned char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    literal += is_plain ? std::string{static_cast<char>(byte)} : fmt::format("\\x{:02x}", byte);
  }
  return fmt::format("os.fsdecode(b\"{}\")", literal);
}

/// Editors and clipboards change these spaces and line breaks, and terminals obey the controls.
std::string with_invisibles_escaped(std::string_view utf8) {
  std::string text;
  while (!utf8.empty()) {
    const auto second = static_cast<unsigned char>(utf8.size() > 1 ? utf8[1] : 0);
    std::size_t length = 1;
    if (utf8.starts_with("\u2028") || utf8.starts_with("\u2029")) {
      text += utf8.starts_with("\u2028") ? "\\u2028" : "\\u2029";
      length = 3;
    } else if (utf8.front() == '\xc2' && second <= 0xa0) {
      text += fmt::format("\\x{:02x}", second);
      length = 2;
    } else {
      text += utf8.front() == '\x7f' ? std::string_view("\\x7f") : utf8.substr(0, 1);
    }
    utf8.remove_prefix(length);
  }
  return text;
}

}  // namespace

std::string python_string(std::string_view text) {
  try {
    return with_invisibles_escaped(json::Json(text).dump());  // JSON's escapes are Python's too.
  } catch (const json::Json::type_error&) {
    return python_file_name(text);
  }
}

std::string python_float(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string python_list(const std::vector<std::string>& items, std::string_view brackets,
                        std::size_t columns) {
  constexpr std::size_t short_line = 70;
  const std::string all = join(items, ", ");
  if (all.size() <= short_line) return fmt::format("{}{}{}", brackets[0], all, brackets[1]);
  std::string text{brackets[0]};
  std::size_t column = columns;
  for (const std::string& item : items) {
    if (column + item.size() + 2 > columns) {
      text += "\n   ";
      column = 3;
    }
    text += fmt::format(" {},", item);
    column += item.size() + 2;
  }
  return fmt::format("{}\n{}", text, brackets[1]);
}

std::string python_strings(const std::vector<std::string>& texts, std::string_view brackets) {
  std::vector<std::string> items(texts.size());
  std::transform(texts.begin(), texts.end(), items.begin(), python_string);
  return python_list(items, brackets);
}

std::string python_numbers(const std::vector<double>& values) {
  std::vector<std::string> items(values.size());
  std::transform(values.begin(), values.end(), items.begin(), exact_text);
  return python_list(items);
}

std::string indented(std::string_view code, std::size_t spaces) {
  const std::vector<std::string_view> lines = split(code, '\n');
  return join({lines.begin(), lines.end()}, "\n" + std::string(spaces, ' '));
}

std::string python_class_name(std::string_view name) {
  std::string kept;
  bool begins_word = true;
  for (const char letter : lower_case(name)) {
    const bool is_letter = letter >= 'a' && letter <= 'z';
    const bool is_kept = is_letter || (letter >= '0' && letter <= '9');
    if (is_kept) kept += begins_word && is_letter ? static_cast<char>(letter - 'a' + 'A') : letter;
    begins_word = !is_kept;
  }
  return kept;
}

std::string_view python_type(Format format) {
  if (format == Format::FP64) return "float64";
  if (format == Format::FP16) return "float16";
  return format == Format::BF16 ? "bfloat16" : "float32";
}

}  // namespace mantissa
