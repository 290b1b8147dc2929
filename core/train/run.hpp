// One run, from its empty folder to its saved weights.
#pragma once

#include <deque>

#include "core/analysis/step_statistics.hpp"
#include "core/data/example_order.hpp"
#include "core/store/run_folder.hpp"
#include "core/train/control.hpp"
#include "core/train/divergence.hpp"
#include "core/train/observer.hpp"
#include "core/train/resident_examples.hpp"
#include "core/train/setup.hpp"
#include "core/train/trainer.hpp"

namespace mantissa {

/// What the runs of a comparison share.
struct Surroundings {
  const Setup& setup;
  Backend& backend;
  const std::string& device_note;
  const Dataset& data;
  const ResidentExamples* resident;  ///< Null if each batch is sent from the host.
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
  /// The host's times for a step that the device may still be working on.
  struct OpenStep {
    double load_ms;
    double begin_ms;
    /// Since the step before it was begun, if that was still open then.
    std::optional<double> interval_ms;
  };

  void begin();
  void train_until(Index last_step);
  bool begin_step();
  void finish_step();
  void note_card_memory();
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
  std::deque<OpenStep> open_steps_;
  std::vector<Index> rows_;
  Control::Clock::time_point last_begun_, last_sampled_;
  Index last_sampled_step_ = 0;
};

}  // namespace mantissa
