// Text as people's editors and spreadsheets save it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace mantissa {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// A file's text without its byte order mark, from UTF-8, UTF-16 or Windows-1252. Throws
/// `InputError`, with a clause, for bytes that are none of these.
std::string as_utf8(std::string_view bytes);

/// The same for a file of settings. Its errors name the file.
std::string read_text(const std::filesystem::path& path);

}  // namespace mantissa
