// Runs a graph of several cuDNN operations, one by one. It knows nothing of attention, so a wrong
// pattern gives a wrong result.
#pragma once

#include "tests/cuda/stand_in/cudnn_attributes.hpp"

namespace mantissa::stand_in {

/// Checks the graph and reads the scalars now, as cuDNN does. The result does the work.
std::function<void()> read_fusion(Raw graph, Raw pack);

}  // namespace mantissa::stand_in
