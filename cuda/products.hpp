// Matrix products and convolutions: their engine, and formats that a card lacks.
#pragma once

#include "cuda/binding.hpp"
#include "cuda/card.hpp"
#include "cuda/tuner.hpp"

namespace mantissa::cuda {

/// `op` is a `MatMul` or a `Convolve`.
Chosen bind_product(Binding& binding, const Op& op, Card& card, Tuner& tuner);

}  // namespace mantissa::cuda
