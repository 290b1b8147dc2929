// Colour images of ten shapes, drawn on demand at any resolution.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

DataInfo describe_shapes();

}  // namespace mantissa
