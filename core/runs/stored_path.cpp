#include "core/runs/stored_path.hpp"

#include <charconv>

#include "core/base/json.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

constexpr std::string_view file_scheme = "file:";

bool json_can_hold(const std::string& text) {
  try {
    return !json::Json(text).dump().empty();
  } catch (const json::Json::type_error&) {
    return false;
  }
}

}  // namespace

std::string stored_path(const std::string& path) {
  if (json_can_hold(path)) return path;
  std::string url(file_scheme);
  for (const char letter : path) {
    const int code = static_cast<unsigned char>(letter);
    url += code >= 128 || letter == '%' ? fmt::format("%{:02X}", code) : std::string(1, letter);
  }
  return url;
}

std::string path_from_stored(const std::string& stored) {
  if (!stored.starts_with(file_scheme)) return stored;
  std::string path;
  for (std::size_t place = file_scheme.size(); place < stored.size(); ++place) {
    int code = static_cast<unsigned char>(stored[place]);
    if (code == '%' && place + 2 < stored.size()) {
      std::from_chars(&stored[place + 1], &stored[place + 3], code, 16);
      place += 2;
    }
    path += static_cast<char>(code);
  }
  // A name may begin with "file:" by chance.
  return stored_path(path) == stored ? path : stored;
}

Settings with_paths(Settings settings, std::string (*convert)(const std::string&)) {
  for (const Setting& setting : all_settings()) {
    const auto* text = std::get_if<std::string Settings::*>(&setting.member);
    if (text != nullptr && setting.kind != Setting::Kind::Internal)
      settings.** text = convert(settings.**text);
  }
  return settings;
}

}  // namespace mantissa
