// A CSV of file names and labels, as Kaggle ships them.
#pragma once

#include "core/data/folder_walk.hpp"

namespace mantissa {

/// For each image, its label or nothing. A row names one by its path, its name, or its name without
/// the extension. Rows that name none are added to `skipped`. Throws `InputError`.
std::vector<std::string> read_labels(const std::filesystem::path& file, const std::string& target,
                                     const std::vector<FoundImage>& images,
                                     std::vector<std::string>& skipped);

}  // namespace mantissa
