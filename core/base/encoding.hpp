// Text as people's editors and spreadsheets save it.
#pragma once

#include <string>
#include <string_view>

namespace mantissa {

/// A file's text without its byte order mark. It may be in UTF-8, in UTF-16 with such a mark, or
/// failing those, in Windows-1252.
std::string as_utf8(std::string_view bytes);

}  // namespace mantissa
