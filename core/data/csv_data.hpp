// The user's table: features and a target, in double precision.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

/// Throws `InputError`.
DataInfo describe_csv(const DataRequest& request, const Indexing& indexing);

}  // namespace mantissa
