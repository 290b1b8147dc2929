// Examples that are decoded from their files at each reading.
#pragma once

#include <array>

#include "core/data/folder_walk.hpp"

namespace mantissa {

struct ImageIndex {
  struct Entry {
    FoundImage image;
    std::int32_t label = 0;
    double score = 0;
  };

  std::filesystem::path folder;
  std::array<std::vector<Entry>, 2> splits;  ///< By `Split`.
  bool has_scores = false;                   ///< They are then the targets, and not the labels.
};

/// If an image turns out to be unreadable, the next one stands in for it, and it is named among the
/// faults. Reading throws if many in a row are.
std::unique_ptr<Dataset> open_image_files(std::shared_ptr<const ImageIndex> index,
                                          Index resolution);

}  // namespace mantissa
