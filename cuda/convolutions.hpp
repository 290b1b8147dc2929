// Binds a convolution to an engine, in as many parts of its batch as the workspace requires.
#pragma once

#include "cuda/binding.hpp"
#include "cuda/tuner.hpp"

namespace mantissa::cuda {

/// Binds nothing if no engine meets the demand, whose workspace is the op's whole one.
std::optional<BoundEngine> bind_engine(Binding& binding, const op::Convolve& op, Demand demand,
                                       std::byte* workspace, Tuner& tuner);

}  // namespace mantissa::cuda
