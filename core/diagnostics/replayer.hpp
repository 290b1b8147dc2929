// Trains a stretch of a run again, on the same batches, with something changed.
#pragma once

#include <set>

#include "core/diagnostics/fixes.hpp"
#include "core/diagnostics/prober.hpp"
#include "core/diagnostics/symptoms.hpp"
#include "core/train/train_loop.hpp"

namespace mantissa {

/// A replay was stopped or found no memory. The text completes "The cause was not tested: ".
class ReplayEnded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Replay {
  Variant variant;
  Trace trace;  ///< It ends at the first failure.
  std::vector<Probe> probes;
  std::optional<CorruptStatistic> corrupt;

  /// It refers to the replay.
  Evidence evidence(const RunRecord& run) const;
};

class Replayer {
 public:
  struct Request {
    Index end = 0;  ///< The last step.
    std::set<Index> probed_steps;
    double rate_factor = 1;
  };

  /// Every replay starts after step `start`. `earlier` is a snapshot of the run that is no later
  /// than that, or null. The arguments must outlive it.
  Replayer(TrainContext& context, ProbeRoom& room, const RunRecord& run, Index start,
           const Snapshot* earlier)
      : context_(context), room_(room), run_(run), start_(start), from_(earlier) {}

  Index start() const { return start_; }
  Index replayed_steps() const { return replayed_steps_; }

  /// Throws `ReplayEnded`.
  Replay replay(const Variant& variant, const Request& request);

 private:
  struct Loop;

  void reach_start();
  std::vector<Change> changes_for(const Fix& fix, double rate_factor) const;
  void train(TrainLoop& loop, Index until, Index end, std::string_view what, Trace* trace);

  TrainContext& context_;
  ProbeRoom& room_;
  const RunRecord& run_;
  Index start_;
  const Snapshot* from_;
  std::optional<Snapshot> at_start_;
  Index replayed_steps_ = 0;
};

}  // namespace mantissa
