#include "core/remote/mirror_record.hpp"

#include "core/remote/job_keys.hpp"
#include "core/remote/result_files.hpp"
#include "core/runs/json_fields.hpp"
#include "core/runs/run_folder.hpp"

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
  const auto as_list = [](const auto& names) { return List(names.begin(), names.end()); };
  const auto as_set = [](const List& names) { return std::set(names.begin(), names.end()); };
  converted("names", record.names, visit, as_list, as_set);
  converted("removed", record.removed, visit, as_list, as_set);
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
  // A run that has been trained here is no longer the server's, though it has the name of one that
  // was.
  std::erase_if(record.names,
                [&](const std::string& name) { return is_there(folder / name / lock_file); });
  return record;
}

bool MirrorRecord::is_comparison() const {
  return std::ranges::none_of(
      names, [](const std::string& name) { return kind_of_result(name).has_value(); });
}

void write_mirror_record(const std::filesystem::path& folder, const MirrorRecord& record) {
  write_file(folder / mirror_file, json::versioned_text(mirror_format_version, record));
}

}  // namespace mantissa::remote
