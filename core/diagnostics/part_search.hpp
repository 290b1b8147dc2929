// Finds the part of a recipe that is at fault, by raising one at a time, and fixes that work.
#pragma once

#include "core/diagnostics/trials.hpp"

namespace mantissa {

/// For a run that fails or falls behind where FP32 does not. `own` is its replay up to step `end`,
/// and `symptoms` what it shows. `control` says in a sentence how FP32 did.
struct PrecisionFault {
  const Replay& own;
  Index end;
  std::vector<Finding> symptoms;
  std::string control;
};

/// Adds a finding for each part at fault, as it finds them. The first gets the fixes.
void search_parts(const PrecisionFault& fault, Trials& trials, const Model& model,
                  std::vector<Finding>& findings);

}  // namespace mantissa
