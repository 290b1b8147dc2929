// Says in plain words what went wrong in a run, from its measurements, and what would cure it.
#pragma once

#include "core/estimate/cards.hpp"
#include "core/run/record.hpp"

namespace mantissa {

/// What only the live run knows.
struct Symptoms {
  StepMetrics last_step;
  std::string corrupt_statistic;  ///< The first running statistic that is not finite.
  std::optional<CardSpec> card;   ///< To go by where the device says nothing of a GPU.
};

/// More than the search for a first loss scale would explain.
bool mostly_skips(const StepFigures& figures);

/// The cause comes before what follows from it.
std::vector<Finding> diagnose(const RunRecord& run, const Symptoms& symptoms);

/// The run again from its start, cured.
Experiment cured_experiment(const RunRecord& run, const Cure& cure);

}  // namespace mantissa
