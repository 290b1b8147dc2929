// A folder of the user's images, in any of the usual layouts.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

/// Throws `InputError`.
DataInfo describe_image_folder(const DataRequest& request, const Indexing& indexing);

}  // namespace mantissa
