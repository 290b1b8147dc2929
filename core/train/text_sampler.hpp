// Text from a language model, a byte at a time.
#pragma once

#include "core/data/dataset.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

/// It continues the first training example. Its draws depend on the seed alone, so two runs write
/// the same until their models disagree. Empty if the gate ended it.
std::optional<std::string> generate_text(TrainState& train_state, const Dataset& data,
                                         const Gate& gate);

}  // namespace mantissa
