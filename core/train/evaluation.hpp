// Filling batches, and looking at a model without changing it.
#pragma once

#include "core/data/dataset.hpp"
#include "core/numeric/random.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

/// Fills the first rows of the trainer's batch. The rest keep what they held.
void load_examples(TrainState& train_state, const Dataset& data, Split split,
                   std::span<const Index> examples);

/// Fills the batch's noise, if it has any, from draw number `first` on.
void load_noise(TrainState& train_state, const RandomStream& random, Index first = 0);

/// The accuracy, or for a regression the mean squared error, on the first `examples` of the test
/// split. A prediction that holds NaN counts as wrong. Empty if the gate ended it.
std::optional<double> evaluate(TrainState& train_state, const Dataset& data, Index examples,
                               const Gate& gate);

/// Calls `use` with the bytes of each of a generator's first `count` images, whose noise depends on
/// the seed alone. NaN is drawn black. False if the gate ended it.
bool generate(TrainState& train_state, Index count, const Gate& gate,
              const std::function<void(std::span<const std::uint8_t>)>& use);

/// The first few of those, in a grid.
std::optional<Image> draw_samples(TrainState& train_state, const Gate& gate);

/// The name of the first running statistic that is not finite, or nothing.
std::string corrupt_statistic(const TrainState& train_state);

}  // namespace mantissa
