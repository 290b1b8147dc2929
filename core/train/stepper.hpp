// Feeds a trainer step after step, and makes a run's recorded changes when they are due.
#pragma once

#include <deque>

#include "core/data/example_order.hpp"
#include "core/train/control.hpp"
#include "core/train/resident_examples.hpp"

namespace mantissa {

/// Where the runs of a comparison train, and on what.
struct Workplace {
  const Setup& setup;
  Backend& backend;
  const Dataset& data;
  const ResidentExamples* resident;  ///< Null if each batch is sent from the host.
  Control& control;
};

class Stepper {
 public:
  /// False if the run has diverged.
  using Listener = std::function<bool(const StepResult&)>;

  /// At step zero. `recipe` is the one after the last fork among the changes.
  Stepper(const Workplace& place, const Recipe& recipe, std::vector<Change> changes);
  /// Goes on in another recipe from where `parent` is. The changes so far are taken over.
  Stepper(Stepper& parent, const Recipe& recipe);

  Index steps() const { return steps_; }
  const std::vector<Change>& changes() const { return changes_; }
  /// A fork replaces it.
  const std::shared_ptr<Trainer>& trainer() const { return trainer_; }

  /// From the next step on.
  void change(Change::Kind kind, double value);

  /// Ends early if it is stopped, or if the control calls.
  void train_until(Index last_step, const Listener& listener);

  /// Makes the trainer as the next step will find it, with that step's batch on the host.
  void set_up_next_step();

 private:
  /// The host's times for a step that the device may still be working on.
  struct OpenStep {
    double load_ms;
    double begin_ms;
    /// Since the step before it was begun, if that was still open then.
    std::optional<double> interval_ms;
  };

  std::shared_ptr<Trainer> new_trainer() const;
  bool is_change_due(Index step) const;
  void make_due_changes();
  bool begin_step();
  StepResult finish_step();

  Workplace place_;
  Recipe recipe_;
  std::vector<Change> changes_;
  std::size_t changes_made_ = 0;
  ExampleOrder order_;
  std::shared_ptr<Trainer> trainer_;
  Index steps_ = 0;
  std::deque<OpenStep> open_steps_;
  std::vector<Index> rows_;
  Control::Clock::time_point last_begun_;
};

}  // namespace mantissa
