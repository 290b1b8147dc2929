#include "core/base/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

namespace mantissa {
namespace {

std::string_view without_plus(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

/// The bytes of the control character that UTF-8 text starts with, or zero.
std::size_t control_length(std::string_view text) {
  using Span = std::pair<std::string_view, std::string_view>;
  // Beyond ASCII's and Latin-1's: line separators, what Qt's documents mark tables and pictures
  // with, and what XML forbids.
  static constexpr std::array controls{Span{{"\0", 1}, "\x09"},  Span{"\x0b", "\x1f"},
                                       Span{"\x7f", "\x7f"},     Span{"\u0080", "\u009f"},
                                       Span{"\u2028", "\u2029"}, Span{"\ufdd0", "\ufdef"},
                                       Span{"\ufffc", "\ufffc"}, Span{"\ufffe", "\uffff"}};
  if (text.front() >= ' ' && text.front() <= '~') return 0;
  for (const auto& [first, last] : controls) {
    const std::string_view start = text.substr(0, first.size());
    if (start.size() == first.size() && start >= first && start <= last) return first.size();
  }
  return 0;
}

}  // namespace

std::optional<double> parse_double(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  return value;
}

std::optional<Index> parse_integer(std::string_view text) {
  text = without_plus(text);
  Index value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<Index> parse_bytes(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  static constexpr std::array units{Unit{"kib", 0x1p10}, Unit{"mib", 0x1p20}, Unit{"gib", 0x1p30},
                                    Unit{"tib", 0x1p40}, Unit{"kb", 1e3},     Unit{"mb", 1e6},
                                    Unit{"gb", 1e9},     Unit{"tb", 1e12},    Unit{"b", 1},
                                    Unit{"", 1}};
  const std::string lower = lower_case(trimmed(text));
  for (const auto& [suffix, factor] : units) {
    if (!lower.ends_with(suffix)) continue;
    const double bytes =
        parse_double(lower.substr(0, lower.size() - suffix.size())).value_or(0) * factor;
    if (bytes >= 1 && bytes < 0x1p62) return static_cast<Index>(bytes);
    break;
  }
  return std::nullopt;
}

std::string exact_text(double value) {
  return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

std::string bytes_text(Index bytes) {
  static constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit == 0 || value >= 100 ? 0 : 1, units.at(unit));
}

std::string rate_text(double per_second) {
  return fmt::format("{:.{}f}", per_second, per_second < 100 ? 2 : 0);
}

std::string duration_text(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 90) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string text) {
  std::size_t kept = 0;
  for (std::size_t place = 0; place < text.size(); ++kept) {
    const std::size_t length = control_length(std::string_view(text).substr(place));
    const char byte = text[place];
    text[kept] = length == 0 ? byte : byte == '\t' || byte == '\r' ? ' ' : '?';
    place += std::max<std::size_t>(1, length);
  }
  text.resize(kept);
  return text;
}

std::size_t characters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string wrapped(std::string_view text, std::size_t width) {
  std::string lines;
  std::size_t used = 0;
  for (const std::string_view word : split(text, ' ')) {
    const bool breaks = used + characters(word) >= width;
    if (used > 0) lines += breaks ? '\n' : ' ';
    used = (used > 0 && !breaks ? used + 1 : 0) + characters(word);
    lines += word;
  }
  return lines;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

}  // namespace mantissa
