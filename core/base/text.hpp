// Numbers and sizes to and from text, the same in every locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

/// Accepts `nan` and `inf`. Magnitudes beyond a double's range become zero or infinity.
std::optional<double> parse_double(std::string_view text);
std::optional<Index> parse_integer(std::string_view text);
/// `512MiB`, `11 GB`, `1.5GiB` or plain bytes.
std::optional<Index> parse_bytes(std::string_view text);

/// The shortest digits that read back exactly; `nan`, `inf` or `-inf` otherwise.
std::string exact_text(double value);
/// `48.2 MiB`
std::string bytes_text(Index bytes);
/// `1520`, or `3.25` for a small one
std::string rate_text(double per_second);
/// `12 s`, `3 min 05 s` or `2 h 10 min`
std::string duration_text(double seconds);
/// `1 thread`, `2 threads`
std::string counted(Index count, std::string_view noun);

/// With `?` for each control character, which a terminal would obey.
std::string printable(std::string text);

/// In UTF-8 text.
std::size_t characters(std::string_view text);
/// With line breaks between words, so that no line of several words is longer than `width`.
std::string wrapped(std::string_view text, std::size_t width);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace mantissa
