// Trains cells in a folder that may hold some of them already, and that other processes may share.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/experiments/sweep.hpp"
#include "core/runs/run_folder.hpp"
#include "core/train/job.hpp"

namespace mantissa {

/// Adds the runs that the job's folder holds. It takes the cells that have ended out of `wanted`,
/// and also those whose run cannot be opened, which it names to the observer.
void take_stock(Job& job, FolderContents held, std::span<const Cell> cells,
                std::vector<bool>& wanted);

/// Starts or resumes each `wanted` cell that has no skip reason. `refused` is told of cells that
/// turn out not to fit, with the skip reason filled in. Throws `InputError` if a new cell would
/// have other data or weights than the earlier ones.
void train_cells(Job& job, std::span<Cell> cells, const std::vector<bool>& wanted,
                 const std::function<void(const Cell&)>& refused);

/// Null if it has not begun.
const RunRecord* run_of(const Cell& cell, std::span<const RunRecord> runs);
/// The same for each of many cells.
std::vector<const RunRecord*> runs_of(std::span<const Cell> cells, std::span<const RunRecord> runs);
/// Whether each cell was skipped, or has a run that has ended.
bool have_ended(std::span<const Cell> cells, std::span<const RunRecord> runs);

}  // namespace mantissa
