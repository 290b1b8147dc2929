#include "core/remote/mirror_record.hpp"

#include "core/remote/job_keys.hpp"
#include "core/runs/json_fields.hpp"

// Argument-dependent lookup does not see into an anonymous namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)
namespace mantissa::json {

static void fields(Is<remote::PathMap::Pair> auto& pair, const auto& visit) {
  path_field("there", pair.there, visit);
  path_field("here", pair.here, visit);
}

static void fields(Is<remote::MirrorRecord> auto& record, const auto& visit) {
  using List = std::vector<std::string>;
  visit("host", record.machine.host);
  visit("command", record.machine.command);
  visit("folder", record.folder);
  visit("has_job", record.has_job);
  converted(
      "names", record.names, visit,
      [](const auto& names) { return List(names.begin(), names.end()); },
      [](const List& names) { return std::set(names.begin(), names.end()); });
  visit("paths", record.paths);
}

}  // namespace mantissa::json
// NOLINTEND(misc-use-anonymous-namespace)

namespace mantissa::remote {

constexpr int mirror_format_version = 1;

std::optional<MirrorRecord> read_mirror_record(const std::filesystem::path& folder) {
  if (folder.empty() || !is_there(folder / mirror_file)) return std::nullopt;
  MirrorRecord record;
  json::read_versioned(folder / mirror_file, mirror_format_version, record);
  return record;
}

void write_mirror_record(const std::filesystem::path& folder, const MirrorRecord& record) {
  json::Json all{{"format_version", mirror_format_version}};
  all.update(json::written(record));
  write_file(folder / mirror_file, json::text_of(all));
}

}  // namespace mantissa::remote
