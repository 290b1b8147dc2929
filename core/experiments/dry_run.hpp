// Finds out, before any of them trains, which cells fit and how long they will take.
#pragma once

#include <string>
#include <vector>

#include "core/experiments/sweep.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// Fills in the skip reason or the time of each `wanted` cell, from a few seconds of real steps.
/// Throws `InputError` if none can be trained, unless that is only for want of memory.
void dry_run(std::vector<Cell>& cells, const std::vector<bool>& wanted, Control& control,
             Observer& observer);

/// `12 cells, of which 2 cannot be trained. Training 10 of them takes about 3 min 05 s
/// (estimated).`
std::string dry_run_text(const Sweep& sweep);

}  // namespace mantissa
