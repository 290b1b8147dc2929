// Finds the largest batch that fits, from a few plans.
#pragma once

#include <functional>

#include "core/base/index.hpp"

namespace mantissa {

/// One of at most `most` that fits in `room` where one more does not. Zero if not even 1 fits.
/// `bytes_at` may throw `InputError` for a batch that is too large to plan.
Index largest_batch(const std::function<Index(Index batch)>& bytes_at, Index room, Index most);

}  // namespace mantissa
