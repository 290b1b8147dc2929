// Whether a run learns: against guessing, and against another run on the same batches.
#pragma once

#include <functional>

#include "core/diagnostics/trace.hpp"

namespace mantissa {

class TrainContext;

/// The mean loss over the first few of these steps, and over their last quarter.
double first_level(const Trace& trace, Range steps);
double final_level(const Trace& trace, Range steps);

/// How a run's training loss stands against a control's, at the end of some steps.
struct Lag {
  double gap = 0;       ///< Positive where the run's is higher. Infinite if the run failed.
  double error = 0;     ///< The gap's standard error.
  double level = 0;     ///< The control's loss.
  double progress = 0;  ///< How far that fell over the steps.

  /// The smallest gap that matters.
  double tolerance() const;
  bool is_behind() const { return gap > tolerance() && gap > 3 * error; }
};

Lag lag_of(const Trace& run, const Trace& control, Range steps);

/// The loss of the best constant prediction for the batches of some steps.
using Guess = std::function<double(Range steps)>;

/// It reads the examples when it is called. The context must outlive it.
Guess guess_for(const TrainContext& context);

/// A run that has stopped improving, or got worse, and is no better than guessing.
struct Stall {
  double level;
  double guess;
};

std::optional<Stall> stall_of(const Trace& trace, const Guess& guess);

}  // namespace mantissa
