// One run, from its empty folder to its saved weights.
#pragma once

#include "core/analysis/step_statistics.hpp"
#include "core/data/example_order.hpp"
#include "core/store/run_folder.hpp"
#include "core/train/control.hpp"
#include "core/train/divergence.hpp"
#include "core/train/observer.hpp"
#include "core/train/setup.hpp"
#include "core/train/trainer.hpp"

namespace mantissa {

/// What the runs of a comparison share.
struct Surroundings {
  const Setup& setup;
  Backend& backend;
  Dataset& data;
  Control& control;
  Observer& observer;
};

/// Once it is made, a run throws nothing: a fault ends it as failed, and the others go on.
class Run {
 public:
  /// Makes the run's folder in `parent`. Memory is taken at the first turn.
  Run(const Surroundings& surroundings, std::size_t number, const std::filesystem::path& parent);

  /// Without the steps, which go to the observer and the folder.
  const RunRecord& record() const { return record_; }
  bool is_open() const { return record_.summary.status == Status::Running; }
  Index steps_left() const;

  /// Trains at most this many steps. A run that diverges closes itself.
  void take_turn(Index steps);
  /// Evaluates a complete run, saves it, and frees its memory.
  void close();

 private:
  void begin();
  bool train_step();
  void sample();
  void evaluate_and_save();
  template <class Work>
  void attempt(const Work& work);

  Surroundings around_;
  std::size_t number_;
  RunRecord record_;
  RunFolder folder_;
  Gate gate_;
  ExampleOrder order_;
  StepStatistics statistics_;
  DivergenceWatch divergence_;
  std::unique_ptr<Trainer> trainer_;
  Control::Clock::time_point last_sampled_;
  Index last_sampled_step_ = 0;
};

}  // namespace mantissa
