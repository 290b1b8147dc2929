#include "core/base/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <magic.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace mantissa {
namespace {

bool is_past_ascii(char byte) {
  return static_cast<unsigned char>(byte) >= 0x80;
}

/// libmagic goes by byte order marks and by whether the bytes are valid UTF-8. Detectors that guess
/// from letter frequencies misread tables, which are mostly digits: see docs/architecture.md.
std::string magic_encoding_of(std::string_view bytes) {
  const std::unique_ptr<magic_set, decltype(&magic_close)> magic(
      magic_open(MAGIC_MIME_ENCODING | (MAGIC_NO_CHECK_BUILTIN & ~MAGIC_NO_CHECK_ENCODING)),
      magic_close);
  const std::size_t sample = 65536;  // It takes eight bytes for each one that it looks at.
  magic_setparam(magic.get(), MAGIC_PARAM_ENCODING_MAX, &sample);
  magic_load(magic.get(), "/dev/null");  // Encodings need no database of file types.
  const char* name = magic_buffer(magic.get(), bytes.data(), std::min(sample, bytes.size()));
  return name == nullptr ? "" : name;
}

/// Calls `on_fault(the text so far)` for each byte that is not valid, which is then left out.
template <class OnFault>
std::string converted(std::string_view bytes, const std::string& encoding,
                      const OnFault& on_fault) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(
      iconv_open("utf-8", encoding.c_str()), iconv_close);
  std::string text;
  text.reserve(bytes.size());
  std::array<char, 16384> piece{};
  char* from = const_cast<char*>(bytes.data());
  for (std::size_t left = bytes.size(); left > 0;) {
    char* to = piece.data();
    std::size_t room = piece.size();
    const bool stopped = iconv(converter.get(), &from, &left, &to, &room) == SIZE_MAX;
    const bool is_invalid = stopped && errno != E2BIG;
    text.append(piece.data(), to);
    if (!is_invalid) continue;
    on_fault(text);
    ++from;
    --left;
  }
  return text;
}

/// Windows-1252 text is now and then valid UTF-8 for two bytes, as in „Fuß“. But such bytes are no
/// accented letter, and do not outnumber the rest.
bool holds_utf8(std::string_view bytes) {
  const std::string valid = converted(bytes, "utf-8", [](const std::string&) {});
  const auto past_ascii = std::count_if(valid.begin(), valid.end(), is_past_ascii);
  return valid.size() == bytes.size() || valid.find_first_of("\xc2\xc3") != std::string::npos ||
         past_ascii > 2 * (std::ssize(bytes) - std::ssize(valid));
}

}  // namespace

std::string encoding_of(std::string_view bytes) {
  const std::string name = magic_encoding_of(bytes);
  // As in browsers, its names for ASCII and for 8-bit text all mean Windows-1252.
  return name.starts_with("utf-") ? name : holds_utf8(bytes) ? "utf-8" : "windows-1252";
}

std::string as_utf8(std::string_view bytes, const std::string& encoding) {
  std::string text = converted(bytes, encoding, [&](const std::string& before) {
    if (encoding != "utf-8") throw InputError("it is not text. Save it as UTF-8");
    throw InputError(fmt::format(
        "it is mostly UTF-8, but line {} has a character in another encoding, such as Latin-1. "
        "Type that character again, and save the file as UTF-8",
        std::count(before.begin(), before.end(), '\n') + 1));
  });
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

std::string read_text(const std::filesystem::path& path, Index max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  try {
    return as_utf8(bytes);
  } catch (const InputError& error) {
    throw InputError("Cannot read " + path.string() + ": " + error.what() + ".");
  }
}

}  // namespace mantissa
