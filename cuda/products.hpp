// Matrix products and convolutions: their workspace, their engine, and formats that a card lacks.
#pragma once

#include "cuda/binding.hpp"
#include "cuda/card.hpp"
#include "cuda/tuner.hpp"

namespace mantissa::cuda {

/// From the op's shapes alone, so that a plan needs neither a card's libraries nor its time.
Index product_workspace_bytes(const Program& program, const Op& op, const DeviceInfo& device);

/// `op` is a `MatMul` or a `Convolve`.
Chosen bind_product(Binding& binding, const Op& op, Card& card, Tuner& tuner);

}  // namespace mantissa::cuda
