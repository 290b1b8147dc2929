// A sweep's folder: its experiment in sweep.json, and a run or a skip reason for each cell.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/experiments/cells.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

inline constexpr const char* sweep_file = "sweep.json";
/// After a cell's name, for the file that says why it was not trained.
inline constexpr const char* skip_reason_suffix = ".obstacle.txt";

struct SweepOutcome {
  Sweep sweep;
  std::vector<RunRecord> runs;  ///< All that the folder held or got, without their steps.
  bool is_done = false;         ///< Each cell of the shard has ended, or cannot be trained.
};

/// Trains the shard's cells, or those that are left of them. With `is_dry_run` it finds how long
/// that will take, and writes nothing; the folder may then be empty. Throws `InputError`, also if
/// the folder holds other work.
SweepOutcome run_sweep(const Experiment& experiment, const std::filesystem::path& folder,
                       Shard shard, bool is_dry_run, Control& control, Observer& observer);

/// Only checks it and writes sweep.json, for shards that train elsewhere. Throws as `run_sweep`
/// does.
Sweep create_sweep(const Experiment& experiment, const std::filesystem::path& folder);

/// Empty if the folder holds none. Throws `InputError`.
std::optional<Sweep> read_sweep(const std::filesystem::path& folder);

/// Throws `InputError` if the folder holds runs, which would be taken for cells.
void require_no_runs(const std::filesystem::path& folder);

}  // namespace mantissa
