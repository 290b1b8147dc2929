// A run between two steps, in a file. Its random numbers and its place in the data follow from the
// seed and the step, so they need no more than that.
#pragma once

#include <filesystem>

#include "core/runs/record.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

struct Position {
  Index steps = 0;
  Index changes_made = 0;
};

/// With a checksum, and the identity of `run`.
void save_checkpoint(const std::filesystem::path& file, const RunRecord& run,
                     TrainState& train_state, Position position);

/// Reads the whole file, and throws `InputError` if it is damaged or another run's. Version 1 has
/// neither checksum nor identity, so it is only compared with `state`, the run's layout.
Position verify_checkpoint(const std::filesystem::path& file, const RunRecord& run,
                           const StateLayout& state);

/// The start, if there is no such file. This and the next trust the file's values, and throw
/// `InputError` for its form.
Position checkpoint_position(const std::filesystem::path& file);
void load_checkpoint(const std::filesystem::path& file, TrainState& train_state);

}  // namespace mantissa
