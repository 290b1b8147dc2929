#include "core/base/encoding.hpp"

#include <iconv.h>

#include <cstdint>
#include <optional>

namespace mantissa {
namespace {

/// Nothing if the bytes are not in that encoding.
std::optional<std::string> decoded(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return left == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  const bool is_wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  for (const char* encoding : {is_wide ? "UTF-16" : "UTF-8", "WINDOWS-1252"}) {
    if (std::optional<std::string> text = decoded(std::string(bytes), encoding)) return *text;
  }
  return std::string(bytes);
}

}  // namespace mantissa
