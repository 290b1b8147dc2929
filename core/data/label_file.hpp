// A CSV of file names and labels, as Kaggle ships them.
#pragma once

#include "core/data/folder_walk.hpp"
#include "core/data/target_values.hpp"

namespace mantissa {

struct ImageLabels {
  std::vector<std::size_t> images;  ///< Those that have a label, in their own order.
  Targets targets;                  ///< Theirs.
};

/// A row names an image by its path, its name, or its name without the extension. Adds to `info`
/// what it assumed, and the rows that name no image. Throws `InputError`.
ImageLabels read_labels(const DataRequest& request, const std::vector<FoundImage>& images,
                        const Indexing& indexing, DataInfo& info);

}  // namespace mantissa
