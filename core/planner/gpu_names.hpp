// Finds the GPU that a name means, as people and nvidia-smi write it.
#pragma once

#include "core/planner/gpus.hpp"

namespace mantissa {

struct GpuMatch {
  std::optional<GpuSpec> found;
  std::vector<GpuSpec> candidates;  ///< Where none is found, those that it may have meant.
};

/// Case, punctuation and brand names do not matter. Another variant never matches: an RTX 2080 is
/// no RTX 2080 Ti, and an H100 PCIe is no H100 SXM.
GpuMatch match_gpu(std::string_view name, std::span<const GpuSpec> gpus);

}  // namespace mantissa
