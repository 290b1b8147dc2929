// Mantissa's values to and from JSON, field by field.
#pragma once

#include "core/base/files.hpp"
#include "core/base/json.hpp"
#include "core/runs/json_keys.hpp"
#include "core/runs/stored_path.hpp"

namespace mantissa::json {

template <class T>
constexpr bool is_plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

// NOLINTBEGIN(misc-no-recursion): as deep as the types are, whatever the file holds
template <class T>
Json written(const Added<T>& added);

template <class T>
Json written(const T& value) {
  Json json;
  if constexpr (is_plain<T>) {
    json = value;
  } else if constexpr (std::is_same_v<T, Format>) {
    json = info(value).name;
  } else if constexpr (std::is_enum_v<T>) {
    json = names_of(value).at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_same_v<T, std::vector<LayerFormat>>) {
    json = Json::object();
    for (const auto& [layer, format] : value) json[layer] = written(format);
  } else if constexpr (requires { typename T::mapped_type; }) {
    json = Json::object();
    for (const auto& [key, element] : value) json[key] = written(element);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = written(*value);
  } else if constexpr (requires { value.begin(); }) {
    json = Json::array();
    for (const auto& element : value) json.push_back(written(element));
  } else {
    const auto write = [&](const char* key, const auto& field) { json[key] = written(field); };
    if constexpr (std::is_same_v<T, Settings>) {
      const Settings stored = with_paths(value, stored_path);
      fields(stored, write);
    } else {
      fields(value, write);
    }
  }
  return json;
}

template <class T>
Json written(const Added<T>& added) {
  return written(added.value);
}

/// Mantissa writes every key, and may add some later. People leave keys out, and misspell them.
enum class Author : std::uint8_t { Mantissa, Person };

template <class T>
void read_plain(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, double>) {
    require(json.is_number() || json.is_null(), json, "a number");
    value = json.is_null() ? not_a_number : json.get<double>();
  } else if constexpr (std::is_same_v<T, bool>) {
    require(json.is_boolean(), json, "true or false");
    json.get_to(value);
  } else if constexpr (std::is_integral_v<T>) {
    const double number = json.is_number() ? json.get<double>() : 0.5;
    // A double would round the largest whole numbers up.
    const bool fits = json.is_number_unsigned() ? json.get<std::uint64_t>() >> 63 == 0
                                                : std::abs(number) < 0x1p63;
    require(number == std::trunc(number) && fits, json, "a whole number");
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, Format>) {
    require(json.is_string(), json, "a format's name");
    value = parse_format(json.get<std::string>());
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = names_of(value);
    const auto found = std::find(names.begin(), names.end(),
                                 lower_case(json.is_string() ? json.get<std::string>() : ""));
    require(found != names.end(), json, "one of " + join({names.begin(), names.end()}, ", "));
    value = static_cast<T>(found - names.begin());
  } else {
    require(json.is_string(), json, "text");
    json.get_to(value);
  }
}

template <class T>
void read_into(const Json& json, T& value, Author author);

template <class T>
void read_key(const Json& json, const std::string& key, T& value, Author author) {
  if (author == Author::Person && !json.contains(key)) return;
  try {
    if (!json.contains(key)) throw InputError("it is missing");
    read_into(json.at(key), value, author);
  } catch (const InputError& error) {
    throw InputError(fmt::format("at \"{}\", {}", key, error.what()));
  }
}

template <class T>
void read_key(const Json& json, const std::string& key, Added<T>& added, Author author) {
  if (json.contains(key)) read_key(json, key, added.value, author);
}

template <class T>
void read_fields(const Json& json, T& value, Author author) {
  require(json.is_object(), json, "an object in braces");
  std::vector<std::string> keys;
  fields(value, [&](const char* key, auto&& field) {
    read_key(json, keys.emplace_back(key), field, author);
  });
  if (author == Author::Person) refuse_other_keys(json, keys);
}

template <class T>
void read_into(const Json& json, T& value, Author author) {
  if constexpr (is_plain<T> || std::is_enum_v<T>) {
    read_plain(json, value);
  } else if constexpr (std::is_same_v<T, std::vector<LayerFormat>>) {
    require(json.is_object(), json, R"(an object such as {"0": "fp32"})");
    value.clear();
    for (const auto& entry : json.items()) {
      read_key(json, entry.key(), value.emplace_back(LayerFormat{entry.key()}).format, author);
    }
  } else if constexpr (requires { typename T::mapped_type; }) {
    require(json.is_object(), json, "an object in braces");
    for (const auto& entry : json.items()) read_key(json, entry.key(), value[entry.key()], author);
  } else if constexpr (requires { value.has_value(); }) {
    value.reset();
    if (!json.is_null()) read_into(json, value.emplace(), author);
  } else if constexpr (requires { value.begin(); }) {
    require(json.is_array(), json, "a list in brackets");
    value.clear();
    for (const Json& element : json) read_into(element, value.emplace_back(), author);
  } else if constexpr (std::is_same_v<T, LossScale>) {
    if (json.is_structured()) return read_fields(json, value, author);
    value = parse_loss_scale(json.is_string() ? json.get<std::string>() : json.dump());
  } else {
    read_fields(json, value, author);
    if constexpr (std::is_same_v<T, Settings>) value = with_paths(value, path_from_stored);
  }
}
// NOLINTEND(misc-no-recursion)

/// A file's text, as `read_versioned` takes it.
template <class T>
std::string versioned_text(int version, const T& value) {
  Json json{{"format_version", version}};
  json.update(written(value));
  return text_of(json);
}

/// For a file that Mantissa wrote.
template <class T>
void read_versioned(const std::filesystem::path& path, int newest, T& value) {
  const std::string text = read_file(path);
  int version = 0;
  try {
    const Json json = parse_object(text);
    read_key(json, "format_version", version, Author::Mantissa);
    if (version <= newest) read_into(json, value, Author::Mantissa);
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} is damaged: {}. Restore the file as Mantissa wrote it.",
                                 path.string(), fault_of(error)));
  }
  refuse_newer(path, version, newest);
}

}  // namespace mantissa::json
