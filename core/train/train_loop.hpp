// The training loop: loads each batch, runs the step, and makes a run's live changes when due.
#pragma once

#include <deque>

#include "core/data/example_order.hpp"
#include "core/train/train_context.hpp"

namespace mantissa {

/// A loop's state after some step, without the memory that it takes to train.
struct Snapshot {
  Index steps = 0;
  CompiledModel compiled;
  std::unique_ptr<Buffer> state;
};

class TrainLoop {
 public:
  /// False if the run has diverged.
  using Listener = std::function<bool(const StepResult&)>;

  /// At the checkpoint, or at step zero if there is none. `recipe` is the one after the last fork
  /// among the changes.
  TrainLoop(TrainContext& context, Recipe recipe, std::vector<Change> changes, Pipeline pipeline,
            const std::filesystem::path& checkpoint = {});
  /// Goes on in another recipe from where `parent` is. The changes so far are taken over.
  TrainLoop(TrainLoop& parent, Recipe recipe);

  /// A replay, from a snapshot or with null from step zero. It makes all the `changes`, and
  /// commands do not end its steps early.
  TrainLoop(TrainContext& context, Recipe recipe, StepOptions options, std::vector<Change> changes,
            Pipeline pipeline, const Snapshot* from);

  Index steps() const { return steps_; }
  const std::vector<Change>& changes() const { return changes_; }
  std::vector<std::string> input_notes() const { return loader_->notes(); }
  /// A fork replaces it.
  const std::shared_ptr<TrainState>& train_state() const { return train_state_; }

  void save(const std::filesystem::path& checkpoint, const RunRecord& run) const;

  /// With the changes that are due made.
  Snapshot snapshot();

  /// From the next step on.
  void change(Change::Kind kind, double value);

  /// Ends early if it is stopped, or if the control calls.
  void train_until(Index last_step, const Listener& listener);

  /// Makes the state as the next step will find it, with that step's batch on the host.
  void set_up_next_step();

 private:
  /// The host's times for a step that the device may still be working on.
  struct OpenStep {
    double load_ms = 0;
    double between_ms = 0;  ///< Since the step before it was begun, or zero at the start of a turn.
    StepParts parts;
    bool overlaps = false;  ///< The step before it was still open.
  };

  std::shared_ptr<TrainState> new_train_state() const;
  void set_initial_weights();
  /// The clock and the noise of a step, which counts from zero.
  void load_draws(Index step);
  bool is_change_due(Index step) const;
  void make_due_changes();
  void take_steps(Index last_step, const Listener& listener);
  bool begin_step();
  StepResult finish_step();

  TrainContext& context_;
  Recipe recipe_;
  StepOptions options_ = context_.setup.compiled.front().options;
  bool is_replay_ = false;
  std::vector<Change> changes_;
  std::size_t changes_made_ = 0;
  ExampleOrder order_;
  Pipeline pipeline_;
  std::unique_ptr<DataLoader> loader_;
  std::shared_ptr<TrainState> train_state_;
  Index steps_ = 0;
  std::deque<OpenStep> open_steps_;
  std::vector<Index> rows_;
  std::optional<Control::Clock::time_point> last_begun_;
};

}  // namespace mantissa
