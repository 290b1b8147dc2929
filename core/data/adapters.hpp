// Data sets that are made from another.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

/// Grey images, with each pixel repeated for a model that takes more channels.
std::unique_ptr<Dataset> repeated(std::unique_ptr<Dataset> data, Index channels);

/// With `count` of the `total` training examples in place of the test split: the last ones, or if
/// they are sorted, some from all over.
std::unique_ptr<Dataset> held_out(std::unique_ptr<Dataset> data, Index total, Index count,
                                  bool is_sorted);

}  // namespace mantissa
