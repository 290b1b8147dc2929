// The files of a folder of results that are mirrored. A server can write no others.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace mantissa::remote {

/// In the order in which a run's files are sent, so that its mirror opens at any moment.
enum class ResultFile : std::uint8_t {
  Lines,  ///< It grows by whole lines.
  Small,
  Json,  ///< It may hold paths.
  Large,
  Checkpoint  ///< Large, and sent only once the job has ended.
};

/// By its path in the folder. Empty for one that is not mirrored.
std::optional<ResultFile> kind_of_result(const std::string& path);

/// The names that a run's folder may hold, in that order.
const std::vector<std::string>& run_files();

/// Whether a job removes it once it is outdated.
bool is_transient(const std::string& path);

/// The names in a folder, but for hidden ones, sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

}  // namespace mantissa::remote
