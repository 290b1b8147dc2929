// The options that describe an experiment, for every command that takes one.
#pragma once

#include <filesystem>

#include "app/options.hpp"
#include "core/runs/settings.hpp"

namespace mantissa {

/// With `sweeps`, some take lists, which go into the experiment's grid.
void add_run_options(Options& options, Experiment& experiment, std::filesystem::path& out,
                     bool sweeps = false);

/// After parsing: drops what a file had set and the options have outdated, such as its epochs if
/// steps are given. Throws `InputError` for an unknown precision.
void settle_run_options(const Options& options, Experiment& experiment);

/// `--remote` and `--remote-command` alone, for a command that has no run options.
void add_machine_options(Options& options, Settings& settings);

}  // namespace mantissa
