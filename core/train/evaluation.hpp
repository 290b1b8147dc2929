// Filling batches, and looking at a model without changing it.
#pragma once

#include "core/data/dataset.hpp"
#include "core/numeric/random.hpp"
#include "core/train/trainer.hpp"

namespace mantissa {

/// Fills the first rows of the trainer's batch. The rest keep what they held.
void load_examples(Trainer& trainer, const Dataset& data, Split split,
                   std::span<const Index> examples);

/// Fills the batch's noise, if it has any, from draw number `first` on.
void load_noise(Trainer& trainer, const RandomStream& random, Index first = 0);

/// The accuracy, or for a regression the mean squared error, on the first `examples` of the test
/// split. A prediction that holds NaN counts as wrong. Empty if the gate ended it.
std::optional<double> evaluate(Trainer& trainer, const Dataset& data, Index examples,
                               const Gate& gate);

/// A grid of the generator's images, from noise that depends on the seed alone.
std::optional<Image> draw_samples(Trainer& trainer, Index seed, PixelRange range, const Gate& gate);

}  // namespace mantissa
