// One run, from its folder's checkpoint to its saved weights.
#pragma once

#include "core/runs/run_folder.hpp"
#include "core/runs/step_statistics.hpp"
#include "core/train/callback.hpp"
#include "core/train/divergence.hpp"
#include "core/train/train_loop.hpp"

namespace mantissa {

/// Once it is made, a run throws nothing: a fault ends it as failed, and the others go on.
class Run {
 public:
  /// Resumes from what the folder holds. Memory is taken at the first turn. Throws `InputError`,
  /// with the folder unchanged, for other data, other weights or a bad checkpoint.
  Run(TrainContext& context, std::size_t number, const CompiledModel& compiled,
      const std::filesystem::path& path, Callbacks callbacks);
  /// A fork of an open run, with its steps so far. Memory is taken at once.
  Run(Run& parent, std::size_t number, const Recipe& recipe, Callbacks callbacks);

  /// Without the steps, which go to the observer and the folder.
  const RunRecord& record() const { return record_; }
  std::size_t number() const { return number_; }
  bool is_open() const { return record_.summary.status == Status::Running; }
  Index steps() const { return record_.summary.metrics.steps; }
  Index steps_left() const { return is_open() ? record_.settings.steps - steps() : 0; }

  /// Trains up to this step. A run that diverges closes itself.
  void take_turn(Index last_step);
  void change(Change::Kind kind, double value);
  /// Ends its callbacks, saves it, and frees its memory.
  void close();

  // For callbacks, and these may throw:

  RunRecord& record() { return record_; }
  const TrainContext& context() const { return context_; }
  Control& control() const { return context_.job.control; }
  Observer& observer() const { return context_.job.observer; }
  const Gate& gate() const { return gate_; }
  RunFolder& folder();
  TrainLoop& loop();
  TrainState& train_state() { return *loop().train_state(); }

  /// While it closes: whether it will count as finished.
  bool is_complete() const { return is_complete_; }
  /// It has work left, so it is saved as stopped.
  void leave_incomplete() { is_complete_ = false; }
  void checkpoint();
  /// Once it has ended and is saved. Returns the bytes that were planned for it.
  Index free_memory();

 private:
  void go_back_to(Index step);
  bool record_step(const StepResult& result);
  void note_memory(const TrainState& of);
  void announce_divergence() const;
  void note_input();
  void summarise();

  template <class Work>
  void attempt(const Work& work);

  TrainContext& context_;
  std::size_t number_;
  std::optional<TrainLoop> loop_;
  std::optional<RunFolder> folder_;  ///< Until it is closed.
  RunRecord record_;
  Callbacks callbacks_;
  Gate gate_ = [&control = control()](std::size_t) { return control.proceed(); };
  StepStatistics statistics_{record_};
  DivergenceWatch divergence_{record_.task, record_.recipe.loss_scale};
  Index missing_rows_ = 0;  ///< Of metrics.csv, up to the checkpoint.
  std::vector<std::string> loader_notes_;
  bool is_complete_ = false;
};

}  // namespace mantissa
