#include "core/remote/path_map.hpp"

#include "core/base/files.hpp"
#include "core/models/catalogue.hpp"
#include "core/remote/bounded_json.hpp"
#include "core/remote/messages.hpp"
#include "core/runs/settings_table.hpp"
#include "core/runs/stored_path.hpp"

namespace mantissa::remote {
namespace {

using json::Json;

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  if (from.empty()) return;
  std::string result;
  std::size_t done = 0;
  for (auto place = text.find(from); place != std::string::npos; place = text.find(from, done)) {
    result.append(text, done, place - done).append(to);
    done = place + from.size();
  }
  text = result.append(text, done);
}

/// As it stands between the quotes of a JSON text.
std::string escaped(const std::string& text) {
  const std::string quoted = json::text_of(text, -1);
  return quoted.substr(1, quoted.size() - 3);
}

void translate_setting(const PathMap& map, const std::string& key, std::string& value) {
  if (key == "model_text") {
    for (const auto& [there, here] : map.pairs) replace_all(value, escaped(there), escaped(here));
  } else if (key == "remote" || key == "remote_command") {
    value = stored_path(key == "remote" ? map.machine.host : map.machine.command);
  } else if (key == "cache_dir") {
    // A run that is resumed here would write to it, so it must be the user's own choice.
    if (std::ranges::count(map.pairs, path_from_stored(value), &PathMap::Pair::here) == 0)
      value.clear();
  } else if (names_input(key, value)) {
    value = stored_path(map.path_here(path_from_stored(value)));
  }
}

// NOLINTNEXTLINE(misc-no-recursion): `parse_bounded` limits the depth
void translate(const PathMap& map, Json& json, bool is_settings) {
  for (const auto& entry : json.items()) {
    Json& value = entry.value();
    if (value.is_structured()) translate(map, value, entry.key() == "settings");
    if (!value.is_string()) continue;
    auto& text = value.get_ref<std::string&>();
    if (is_settings) {
      translate_setting(map, entry.key(), text);
    } else {
      text = map.text_here(text);
    }
  }
}

}  // namespace

void PathMap::add(const std::string& there, const std::string& here) {
  std::erase_if(pairs, [&](const Pair& pair) { return pair.there == there; });
  pairs.push_back({there, here});
}

std::string PathMap::text_here(std::string text) const {
  for (const auto& [there, here] : pairs) replace_all(text, there, here);
  // The user does not choose the server's folder.
  replace_all(text, write_remedy,
              "Free some space on " + machine.host +
                  ", or link ~/.local/share/mantissa there to a disk that has room.");
  return text;
}

std::string PathMap::path_here(const std::string& path) const {
  for (const auto& [there, here] : pairs) {
    if (path == there) return here;
    if (path.starts_with(there + "/") && is_inner_path(path.substr(there.size() + 1)))
      return here + path.substr(there.size());
  }
  return machine.host + ":" + path;
}

std::string PathMap::json_here(std::string_view text, const std::filesystem::path& folder) const {
  Json json = parse_bounded(text);
  translate(*this, json, false);
  if (json.contains("summary") && json["summary"].contains("dir"))
    json["summary"]["dir"] = folder.string();
  return json::text_of(json);
}

std::string path_on(const std::string& host, const std::string& path) {
  if (host.empty() || !path.starts_with(host + ":")) return {};
  const std::string there = path.substr(host.size() + 1);
  return there.starts_with("~/") ? "./" + there.substr(2)
                                 : there;  // ssh starts in the home folder.
}

bool names_input(std::string_view key, const std::string& value) {
  if (value.empty()) return false;
  if (key == "model") return !is_built_in_model(value);
  if (key == "data") return !is_built_in_data(value);
  return std::ranges::any_of(all_settings(), [&](const Setting& setting) {
    return setting.key == key && setting.kind == Setting::Kind::File;
  });
}

}  // namespace mantissa::remote
