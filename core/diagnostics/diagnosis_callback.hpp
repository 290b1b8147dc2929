// Probes a run as it trains, and has its symptoms investigated when it ends.
#pragma once

#include "core/diagnostics/investigation.hpp"
#include "core/train/callback.hpp"

namespace mantissa {

/// What the diagnoses of a comparison's runs share.
struct DiagnosisContext {
  DiagnosisContext(TrainContext& context, Index spare_bytes)
      : training(context), room(context.backend(), spare_bytes) {}

  TrainContext& training;
  ProbeRoom room;
  /// That of the comparison's FP32 run so far, and the learning rates that were set in it.
  std::shared_ptr<const Trace> baseline;
  std::vector<std::pair<Index, double>> baseline_rates;
};

class DiagnosisCallback final : public Callback {
 public:
  explicit DiagnosisCallback(DiagnosisContext& shared) : shared_(shared) {}
  ~DiagnosisCallback() override;
  DiagnosisCallback(const DiagnosisCallback&) = delete;
  DiagnosisCallback& operator=(const DiagnosisCallback&) = delete;

  Index before_steps(Run& run) override;
  void on_step(const Run& run, const StepMetrics& metrics, bool non_finite_weights) override;
  void after_end(Run& run) override;
  void summarise(Run& run) override;

 private:
  void probe(Run& run, bool is_light);
  void keep_snapshot(Run& run);
  void check_statistics(Run& run);
  Evidence evidence(const RunRecord& record) const;
  std::optional<Index> behind_from(const RunRecord& record) const;

  DiagnosisContext& shared_;
  std::shared_ptr<Trace> trace_;        ///< From its first step on.
  std::shared_ptr<TrainState> probed_;  ///< Kept for the prober, which refers to it.
  std::optional<Prober> prober_;
  std::vector<Snapshot> snapshots_;
  std::optional<CorruptStatistic> corrupt_;
  std::optional<Stall> stall_;
  std::optional<std::vector<Finding>> tested_;
};

}  // namespace mantissa
