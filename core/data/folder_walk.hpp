// Finds the images under a folder, and what else is there.
#pragma once

#include <filesystem>

#include "core/data/dataset.hpp"

namespace mantissa {

struct FoundImage {
  std::string path;  ///< From the folder, with slashes.
  std::uint64_t stamp = 0;
};

struct FolderContent {
  std::vector<FoundImage> images;    ///< Sorted by name, with a folder's files before its folders.
  std::vector<std::string> folders;  ///< All of them, at any depth.
  std::vector<std::string> skipped;  ///< Each with the reason.
  std::vector<std::string> unreadable;  ///< The files among those, without it.
  std::vector<std::string> notes;
};

/// `passed_over` is not even named as skipped. Throws `InputError`.
FolderContent walk_folder(const std::filesystem::path& folder,
                          const std::filesystem::path& passed_over, const Indexing& indexing);

}  // namespace mantissa
