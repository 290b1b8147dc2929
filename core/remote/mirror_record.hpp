// remote.json, which says where a mirror's results come from.
#pragma once

#include <optional>
#include <set>

#include "core/remote/path_map.hpp"
#include "core/remote/ssh.hpp"

namespace mantissa::remote {

inline constexpr const char* mirror_file = "remote.json";

struct MirrorRecord {
  Machine machine;
  std::string folder;    ///< Its name among the server's runs.
  bool has_job = false;  ///< One was started, and its end and its results have not all come.
  /// What came from there. The folder may hold runs of this machine too, which stay as they are.
  std::set<std::string> names;
  std::set<std::string>
      removed;  ///< Runs that the user has deleted here, and that must not return.
  std::vector<PathMap::Pair> paths;

  /// If not, it is a sweep, a lesson or a tuning.
  bool is_comparison() const;
};

/// Empty if the folder is no mirror. Throws `InputError`.
std::optional<MirrorRecord> read_mirror_record(const std::filesystem::path& folder);
void write_mirror_record(const std::filesystem::path& folder, const MirrorRecord& record);

}  // namespace mantissa::remote
