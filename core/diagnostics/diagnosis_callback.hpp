// Probes a run as it trains, and turns what the probes show into findings.
#pragma once

#include "core/diagnostics/findings.hpp"
#include "core/diagnostics/prober.hpp"
#include "core/train/callback.hpp"
#include "core/train/time_budget.hpp"

namespace mantissa {

class DiagnosisCallback final : public Callback {
 public:
  DiagnosisCallback(ProbeRoom& room, const Settings& settings)
      : room_(room), budget_(0.08, settings.steps) {}

  Index before_steps(Run& run) override;
  void after_turn(Run& run) override;
  void after_end(Run& run) override;
  void summarise(Run& run) override;

 private:
  /// Returns the time that it took, without setting up.
  double probe(Run& run);

  ProbeRoom& room_;
  TimeBudget budget_;
  std::shared_ptr<TrainState> probed_;  ///< Kept for the prober, which refers to it.
  std::optional<Prober> prober_;
  std::string corrupt_statistic_;
};

}  // namespace mantissa
