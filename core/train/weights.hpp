// Weights into and out of a `TrainState`: drawn from a seed, or in safetensors files.
#pragma once

#include <filesystem>

#include "core/train/train_state.hpp"

namespace mantissa {

/// An imported model's are its archive's. Others are exact in FP32, so every recipe starts from the
/// same ones.
void initialise_weights(TrainState& train_state, Index seed);

/// Throws `InputError` unless the file holds exactly the model's tensors. Batch counts may be
/// absent, and a classifier's last layer may be for other classes: the result then says so.
/// Prefixes such as `module.` and `_orig_mod.` are dropped from the names.
std::string check_weights(const Model& model, const std::filesystem::path& file);

/// `seed` is for a last layer that is replaced.
void load_weights(TrainState& train_state, const std::filesystem::path& file, Index seed);
void save_weights(const TrainState& train_state, const std::filesystem::path& file);

}  // namespace mantissa
