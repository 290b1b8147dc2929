// Replays of a troubled run, each judged against a control in FP32.
#pragma once

#include <deque>

#include "core/diagnostics/replayer.hpp"

namespace mantissa {

class Trials {
 public:
  /// `trace` is the run's own. The arguments must outlive it.
  Trials(Replayer& replayer, const RunRecord& run, const Trace& trace, Diagnosis& diagnosis)
      : replayer_(replayer), run_(run), trace_(trace), diagnosis_(diagnosis) {}

  const RunRecord& run() const { return run_; }
  Index start() const { return replayer_.start(); }

  /// Trains the control up to this step. All that follows needs it, but for `replay`.
  const Replay& run_control(Index end);

  /// Up to this step. The same replay is not trained twice, and each is listed in the diagnosis.
  const Replay& replay(const Variant& variant, Index end, double rate_factor = 1);
  /// The same, with a probe of the step at which it fails.
  const Replay& replay_to_fault(const Variant& variant, Index end, std::optional<Index> known = {});

  /// Against the control, up to this step. A GAN has none, since its losses say little of its
  /// quality.
  Lag lag(const Trace& trace, Index end) const;
  /// The control has learned enough by then for it to mean something that the gap is small.
  bool keeps_up(const Trace& trace, Index end) const;

  /// `With a master copy, 50 steps follow FP32 (a loss of 0.61 against 0.60).`
  std::string outcome(const Replay& replay) const;

 private:
  struct Entry {
    Replayer::Request request;
    Replay replay;
  };

  const Replay& find_or_train(const Variant& variant, const Replayer::Request& request);
  Replayer::Request request_for(Index end) const;
  std::string result_of(const Replay& replay) const;

  Replayer& replayer_;
  const RunRecord& run_;
  const Trace& trace_;
  Diagnosis& diagnosis_;
  std::deque<Entry> entries_;
  const Replay* control_ = nullptr;
};

}  // namespace mantissa
