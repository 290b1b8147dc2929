// Looks inside a run's next step, and replays it in higher precision, without changing the run.
#pragma once

#include <map>

#include "core/diagnostics/shadow_step.hpp"

namespace mantissa {

/// The memory that probes may take, and the replays that a comparison's runs share.
class ProbeRoom {
 public:
  ProbeRoom(Backend& backend, Index spare_bytes) : backend_(backend), spare_bytes_(spare_bytes) {}

  Backend& backend() { return backend_; }
  /// False if there is not so much.
  bool take(Index bytes);
  void give_back(Index bytes) { spare_bytes_ += bytes; }

  /// For the model and the batch of `run`. Null if it does not fit.
  ShadowStep* replay_in(Format format, const CompiledModel& run);

 private:
  struct Replay {
    CompiledModel compiled;
    std::unique_ptr<Buffer> arena;
    std::unique_ptr<ShadowStep> step;
  };

  Backend& backend_;
  Index spare_bytes_;
  std::map<Format, Replay> replays_;
};

/// The name of the first running statistic that is not finite, or nothing.
std::string corrupt_statistic(const TrainState& train_state);

class Prober {
 public:
  /// Both must outlive it. A light one does not replay a run that is in FP32 already.
  Prober(TrainState& train_state, ProbeRoom& room, bool is_light = false);
  ~Prober();
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;

  /// What had to be left out for lack of memory.
  const std::string& note() const { return note_; }

  /// On the loaded batch. Empty if the gate ended it, or if there is no memory.
  std::optional<Probe> probe(const Gate& gate);

 private:
  TrainState& train_state_;
  ProbeRoom& room_;
  std::unique_ptr<ShadowStep> own_;
  ShadowStep* replay_ = nullptr;
  Index taken_bytes_ = 0;
  std::string note_;
};

}  // namespace mantissa
