// The files and folders under a folder of data, with links followed.
#pragma once

#include <filesystem>

#include "core/data/dataset.hpp"

namespace mantissa {

/// Paths count from the folder, and have slashes.
struct FolderListing {
  std::vector<std::string> files;    ///< Sorted by name, with a folder's files before its folders.
  std::vector<std::string> folders;  ///< All of them, at any depth.
  std::vector<std::string> skipped;  ///< Each with the reason.

  static constexpr Index max_entries = 5'000'000;
  static constexpr int max_depth = 32;
};

/// Hidden files, and what file managers leave behind, are not even named as skipped. Throws
/// `InputError`.
FolderListing list_folder(const std::filesystem::path& folder, const Indexing& indexing);

}  // namespace mantissa
