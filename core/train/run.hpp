// One run, from its folder's checkpoint to its saved weights.
#pragma once

#include "core/diagnostics/findings.hpp"
#include "core/diagnostics/prober.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/step_statistics.hpp"
#include "core/train/divergence.hpp"
#include "core/train/evaluator.hpp"
#include "core/train/observer.hpp"
#include "core/train/side_job.hpp"
#include "core/train/train_loop.hpp"

namespace mantissa {

/// What the runs of a comparison share.
struct Surroundings {
  Workplace place;
  const std::string& device_note;
  const std::filesystem::path& folder;
  Observer& observer;
  ProbeRoom& probe_room;
  Evaluator& evaluator;
  bool files_are_warm = true;  ///< Equally for every run.
};

/// A run of `compiled` that has no folder and no steps yet.
RunRecord new_record(const Surroundings& around, const CompiledModel& compiled,
                     const std::string& pipeline);

/// Once it is made, a run throws nothing: a fault ends it as failed, and the others go on.
class Run {
 public:
  /// Goes on with what the folder holds. Memory is taken at the first turn. Throws `InputError`.
  Run(const Surroundings& surroundings, std::size_t number, const CompiledModel& compiled,
      const std::filesystem::path& path);
  /// A fork of an open run, with its steps so far. Memory is taken at once.
  Run(Run& parent, std::size_t number, const Recipe& recipe);

  /// Without the steps, which go to the observer and the folder.
  const RunRecord& record() const { return record_; }
  std::size_t number() const { return number_; }
  bool is_open() const { return record_.summary.status == Status::Running; }
  Index steps() const { return record_.summary.metrics.steps; }
  Index steps_left() const { return is_open() ? record_.settings.steps - steps() : 0; }

  /// Trains up to this step. A run that diverges closes itself.
  void take_turn(Index last_step);
  void change(Change::Kind kind, double value);
  /// Evaluates a complete run, saves it, and frees its memory.
  void close();

 private:
  RunFolder& folder();
  TrainLoop& loop();
  TrainState& train_state() { return *loop().train_state(); }
  void go_back_to(Index step);
  void checkpoint();
  bool is_checkpoint_due() const;
  bool record_step(const StepResult& result);
  void note_memory(const TrainState& of);
  void note_input();

  void look_in();
  /// Returns the time that it took, without setting up.
  double probe();
  void evaluate_midway();
  void sample();
  /// False if it was stopped.
  bool evaluate_finished();
  void find_the_cause();
  void publish();

  template <class Work>
  void attempt(const Work& work);

  Surroundings around_;
  std::size_t number_;
  std::optional<TrainLoop> loop_;
  std::optional<RunFolder> folder_;  ///< Until it is closed.
  RunRecord record_;
  Gate gate_ = [&control = around_.place.control](std::size_t) { return control.proceed(); };
  StepStatistics statistics_{record_};
  DivergenceWatch divergence_{record_.task, record_.recipe.loss_scale};
  std::shared_ptr<TrainState> probed_;  ///< Kept for the prober, which refers to it.
  std::optional<Prober> prober_;
  SideJob probes_{0.08, record_.settings.steps};
  SideJob evaluations_{0.05, record_.settings.steps};
  Symptoms symptoms_{.gpu = around_.place.setup.gpu};
  Index broken_at_ = 0;  ///< The step after which a weight was not finite.
  Control::Clock::time_point last_sampled_;
  Index last_sampled_step_ = 0;
  Control::Clock::time_point begun_ = around_.place.control.now();
  Control::Clock::time_point last_checkpoint_ = begun_;
  double checkpoint_ms_ = 0;
};

}  // namespace mantissa
