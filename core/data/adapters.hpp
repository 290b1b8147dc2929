// Data sets that are made from another.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

/// Grey images, with each pixel repeated for a model that takes more channels.
std::unique_ptr<Dataset> repeated(std::unique_ptr<Dataset> data, Index channels);

/// Replaces the test split with the last `count` of the `total` training examples. The last ones of
/// a sorted data set would miss classes, so it gives a random sample, the same for every seed.
std::unique_ptr<Dataset> held_out(std::unique_ptr<Dataset> data, Index total, Index count,
                                  bool is_sorted);

}  // namespace mantissa
