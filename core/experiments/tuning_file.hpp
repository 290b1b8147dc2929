// tuning.json, which lies beside the runs of auto-tune's trials.
#pragma once

#include "core/experiments/tuning.hpp"

namespace mantissa {

inline constexpr const char* tuning_file = "tuning.json";
/// The choice, as an experiment.
inline constexpr const char* chosen_file = "chosen.json";

std::string tuning_to_json(const Tuning& tuning);
void write_tuning(const std::filesystem::path& folder, const Tuning& tuning);

/// Empty if the folder has none. Throws `InputError` for a damaged file or a newer format.
std::optional<Tuning> read_tuning(const std::filesystem::path& folder);

}  // namespace mantissa
