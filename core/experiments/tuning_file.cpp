#include "core/experiments/tuning_file.hpp"

#include "core/base/files.hpp"
#include "core/runs/json_fields.hpp"

namespace mantissa {
namespace {

constexpr const char* tuning_file = "tuning.json";
constexpr int tuning_format_version = 1;

}  // namespace

std::string tuning_to_json(const Tuning& tuning) {
  json::Json all{{"format_version", tuning_format_version}};
  all.update(json::written(tuning));
  return json::text_of(all);
}

void write_tuning(const std::filesystem::path& folder, const Tuning& tuning) {
  write_file(folder / tuning_file, tuning_to_json(tuning));
}

std::optional<Tuning> read_tuning(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / tuning_file;
  if (!is_there(path)) return std::nullopt;
  Tuning tuning;
  json::read_versioned(path, tuning_format_version, tuning);
  return tuning;
}

}  // namespace mantissa
