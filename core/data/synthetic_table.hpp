// A regression table: a smooth function of eight normal features, with a little noise.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

DataInfo describe_synthetic_table();

}  // namespace mantissa
