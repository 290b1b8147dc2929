// Reading JSON so that a mistake in it is named.
#pragma once

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <filesystem>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa::json {

using Json = nlohmann::ordered_json;

inline void require(bool holds, const Json& json, std::string_view wanted) {
  if (holds) return;
  const std::string given = json.is_structured() ? json.type_name() : json.dump().substr(0, 60);
  throw InputError(fmt::format("{} stands where {} belongs", given, wanted));
}

inline void refuse_other_keys(const Json& json, const std::vector<std::string>& known) {
  for (const auto& entry : json.items()) {
    if (std::count(known.begin(), known.end(), entry.key()) > 0) continue;
    throw InputError(
        fmt::format("there is no key \"{}\"; the keys are {}", entry.key(), join(known, ", ")));
  }
}

/// A path need not be UTF-8, but JSON must be. A negative indent gives one line.
inline std::string text_of(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// An exception's words, without the library's code or a closing stop.
inline std::string_view fault_of(const std::exception& error) {
  std::string_view fault = error.what();
  if (fault.starts_with('[')) fault.remove_prefix(fault.find(' ') + 1);
  if (fault.ends_with('.')) fault.remove_suffix(1);
  return fault;
}

inline void refuse_newer(const std::filesystem::path& path, int version, int newest) {
  if (version <= newest) return;
  throw InputError(fmt::format(
      "{} has format version {}, and this Mantissa reads up to {}. Open it with a newer one.",
      path.string(), version, newest));
}

/// An object as a person may write it: with comments, and in any usual encoding.
inline Json parse_object(std::string_view text) {
  static constexpr int max_depth = 64;  // Copying a value takes a stack frame for each level.
  const auto watch_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > max_depth) throw InputError(fmt::format("its brackets go over {} deep", max_depth));
    return true;
  };
  Json json = Json::parse(as_utf8(text), watch_depth, true, true);
  require(json.is_object(), json, "an object in braces");
  return json;
}

}  // namespace mantissa::json
