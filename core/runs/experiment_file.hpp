// Experiment files: settings, precisions and custom recipes, in JSON that people may write.
#pragma once

#include <filesystem>

#include "core/runs/settings.hpp"

namespace mantissa {

inline constexpr int experiment_format_version = 1;

std::string experiment_to_json(const Experiment& experiment);
/// Paths count from `folder`. What it throws has a clause for its message.
Experiment experiment_from_json(std::string_view text, const std::filesystem::path& folder);

void write_experiment(const std::filesystem::path& path, const Experiment& experiment);

/// A run.json gives the experiment that replays its run. Throws `InputError`.
Experiment read_experiment(const std::filesystem::path& path);

}  // namespace mantissa
