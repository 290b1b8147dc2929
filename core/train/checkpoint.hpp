// A run between two steps, in a file. Its random numbers and its place in the data follow from the
// seed and the step, so they need no more than that.
#pragma once

#include <filesystem>

#include "core/train/train_state.hpp"

namespace mantissa {

struct Position {
  Index steps = 0;
  Index changes_made = 0;
};

void save_checkpoint(const std::filesystem::path& file, TrainState& train_state, Position position);

/// The start, if there is no such file. This and the next throw `InputError`.
Position checkpoint_position(const std::filesystem::path& file);
void load_checkpoint(const std::filesystem::path& file, TrainState& train_state);

}  // namespace mantissa
