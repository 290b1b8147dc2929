// Fills the host's side of a batch, without a data loader.
#pragma once

#include "core/data/dataset.hpp"
#include "core/numeric/random.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

/// Fills the first rows of the state's batch. The rest keep what they held.
void load_examples(TrainState& train_state, const Dataset& data, Split split,
                   std::span<const Index> examples);

/// Fills the batch's noise, if it has any, from draw number `first` on.
void load_noise(TrainState& train_state, const RandomStream& random, Index first = 0);

}  // namespace mantissa
