// Text as people's editors and spreadsheets save it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/files.hpp"

namespace mantissa {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// iconv's name for it: UTF-8, UTF-16 or Windows-1252.
std::string encoding_of(std::string_view bytes);

/// A file's text without its byte order mark. Throws `InputError`, with a clause, for bytes that
/// are not in that encoding.
std::string as_utf8(std::string_view bytes, const std::string& encoding);

inline std::string as_utf8(std::string_view bytes) {
  return as_utf8(bytes, encoding_of(bytes));
}

/// The same for a file. Its errors name the file.
std::string read_text(const std::filesystem::path& path, Index max_bytes = max_text_bytes);

}  // namespace mantissa
