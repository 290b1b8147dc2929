#include "core/base/encoding.hpp"

#include <iconv.h>
#include <magic.h>

#include <memory>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace mantissa {
namespace {

/// libmagic goes by byte order marks and by whether the bytes are valid UTF-8. Detectors that guess
/// from letter frequencies misread tables, which are mostly digits: see docs/architecture.md.
std::string encoding_of(std::string_view bytes) {
  const std::unique_ptr<magic_set, decltype(&magic_close)> magic(
      magic_open(MAGIC_MIME_ENCODING | (MAGIC_NO_CHECK_BUILTIN & ~MAGIC_NO_CHECK_ENCODING)),
      magic_close);
  const std::size_t all = bytes.size();
  magic_setparam(magic.get(), MAGIC_PARAM_ENCODING_MAX, &all);
  magic_load(magic.get(), "/dev/null");  // Encodings need no database of file types.
  const char* name = magic_buffer(magic.get(), bytes.data(), bytes.size());
  // As in browsers, its names for ASCII and for 8-bit text all mean Windows-1252.
  return name != nullptr && std::string_view(name).starts_with("utf-") ? name : "windows-1252";
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(
      iconv_open("utf-8", encoding_of(bytes).c_str()), iconv_close);
  std::string text(3 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter.get(), &from, &left, &to, &room);
  if (left > 0) throw InputError("it is not text. Save it as UTF-8");
  text.resize(text.size() - room);
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

std::string read_text(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  try {
    return as_utf8(bytes);
  } catch (const InputError& error) {
    throw InputError("Cannot read " + path.string() + ": " + error.what() + ".");
  }
}

}  // namespace mantissa
