// What a kernel's source needs in order to compile and run on the host, a fiber a thread.
#pragma once

#include <array>

#include "tests/cuda/stand_in/stand_in.hpp"

namespace mantissa::stand_in {

struct ThreadIndices {
  uint3 thread, block, grid;
};

/// Of the thread that is running. Kernels run one at a time, under the runtime's lock.
extern ThreadIndices indices;

void wait_for_block();
using WarpValues = std::array<std::uint64_t, 32>;
/// What each lane of the warp gave.
const WarpValues& exchange_in_warp(std::uint64_t value);

}  // namespace mantissa::stand_in
