#include "core/train/train_loop.hpp"

#include "core/train/batches.hpp"
#include "core/train/checkpoint.hpp"
#include "core/train/state_transfer.hpp"
#include "core/train/weights.hpp"

namespace mantissa {

TrainLoop::TrainLoop(TrainContext& context, Recipe recipe, std::vector<Change> changes,
                     Pipeline pipeline, const std::filesystem::path& checkpoint)
    : context_(context),
      recipe_(std::move(recipe)),
      changes_(std::move(changes)),
      order_(example_order(context.setup)),
      pipeline_(pipeline),
      loader_(context.data_module.new_loader(pipeline)) {
  const Position position = checkpoint_position(checkpoint);
  steps_ = position.steps;
  changes_made_ = std::min<std::size_t>(position.changes_made, changes_.size());
  train_state_ = new_train_state();
  if (steps_ > 0) {
    load_checkpoint(checkpoint, *train_state_);
  } else {
    set_initial_weights();
  }
}

TrainLoop::TrainLoop(TrainContext& context, Recipe recipe, StepOptions options,
                     std::vector<Change> changes, Pipeline pipeline, const Snapshot* from)
    : context_(context),
      recipe_(std::move(recipe)),
      options_(std::move(options)),
      is_replay_(true),
      changes_(std::move(changes)),
      order_(example_order(context.setup)),
      pipeline_(pipeline),
      loader_(context.data_module.new_loader(pipeline)),
      train_state_(new_train_state()),
      steps_(from != nullptr ? from->steps : 0) {
  if (from != nullptr) {
    convert_state(from->compiled, *from->state, train_state_->compiled(), train_state_->buffer());
  } else {
    set_initial_weights();
  }
}

TrainLoop::TrainLoop(TrainLoop& parent, Recipe recipe)
    : context_(parent.context_),
      recipe_(std::move(recipe)),
      order_(parent.order_),
      pipeline_(parent.pipeline_),
      loader_(context_.data_module.new_loader(pipeline_)),
      steps_(parent.steps_) {
  parent.make_due_changes();
  changes_ = parent.changes_;
  changes_.resize(changes_made_ = parent.changes_made_);
  train_state_ = parent.train_state_;
  changes_.push_back({steps_, Change::Kind::Fork, 0, train_state_->compiled().recipe});
  make_due_changes();
}

void TrainLoop::save(const std::filesystem::path& checkpoint, const RunRecord& run) const {
  save_checkpoint(checkpoint, run, *train_state_, {steps_, static_cast<Index>(changes_made_)});
}

Snapshot TrainLoop::snapshot() {
  make_due_changes();
  const CompiledModel& compiled = train_state_->compiled();
  Snapshot copy{steps_, compiled, context_.backend().allocate(compiled.state.bytes)};
  copy_state(compiled, train_state_->buffer(), *copy.state);
  return copy;
}

void TrainLoop::change(Change::Kind kind, double value) {
  make_due_changes();
  changes_.insert(changes_.begin() + static_cast<Index>(changes_made_), {steps_, kind, value});
  make_due_changes();
}

std::shared_ptr<TrainState> TrainLoop::new_train_state() const {
  const Recipe* recipe = &recipe_;
  for (std::size_t number = changes_.size(); number-- > changes_made_;) {
    if (const auto& from = changes_[number].from) recipe = &*from;
  }
  struct Planned {
    CompiledModel compiled;
    TrainState train_state;

    Planned(CompiledModel made, TrainContext& context)
        : compiled(std::move(made)),
          train_state(compiled, context.backend(), context.setup.settings.learning_rate) {}
  };
  const CompiledModel& like = context_.setup.compiled.front();
  const auto both = std::make_shared<Planned>(
      compile_model(like.model, *recipe, options_, context_.backend()), context_);
  return {both, &both->train_state};
}

void TrainLoop::set_initial_weights() {
  const Settings& settings = context_.setup.settings;
  if (settings.weights.empty()) {
    initialise_weights(*train_state_, settings.seed);
  } else {
    load_weights(*train_state_, settings.weights, settings.seed);
  }
}

bool TrainLoop::is_change_due(Index step) const {
  return changes_made_ < changes_.size() && changes_[changes_made_].step <= step;
}

void TrainLoop::make_due_changes() {
  while (is_change_due(steps_)) {
    const Change& change = changes_[changes_made_++];
    const CompiledModel& compiled = train_state_->compiled();
    if (change.kind == Change::Kind::Fork) {
      std::shared_ptr<TrainState> next = new_train_state();
      convert_state(compiled, train_state_->buffer(), next->compiled(), next->buffer());
      train_state_ = std::move(next);
      continue;
    }
    for (std::size_t group = 0; group < compiled.model.networks.size(); ++group) {
      UpdateControl control = read_control(compiled, train_state_->buffer(), group);
      (change.kind == Change::Kind::LossScale ? control.loss_scale : control.learning_rate) =
          change.value;
      write_control(compiled, train_state_->buffer(), group, control);
    }
  }
}

void TrainLoop::train_until(Index last_step, const Listener& listener) {
  last_begun_.reset();
  take_steps(last_step, listener);
  loader_->hold();
}

void TrainLoop::take_steps(Index last_step, const Listener& listener) {
  const Control& control = context_.job.control;
  const Index max_open = train_state_->max_open_steps();
  bool diverged = false;
  while (true) {
    const Index begun = steps_ + std::ssize(open_steps_);
    if (control.is_called() && !is_replay_ && !diverged) last_step = begun;
    const bool must_drain = control.is_paused() || is_change_due(begun);
    if (begun < last_step && std::ssize(open_steps_) < (must_drain ? 1 : max_open)) {
      if (!begin_step()) last_step = begun;
    } else if (open_steps_.empty()) {
      return;
    } else if (!listener(finish_step()) && !std::exchange(diverged, true)) {
      // As many steps follow a divergence as may be open, wherever a turn happened to end.
      last_step = std::min(context_.setup.settings.steps, steps_ + max_open - 1);
    }
  }
}

void TrainLoop::load_draws(Index step) {
  train_state_->batch().clock = {static_cast<double>(step), options_.schedule.share_at(step)};
  load_noise(*train_state_, RandomStream(context_.setup.settings.seed, Draw::Noise, step));
}

void TrainLoop::set_up_next_step() {
  make_due_changes();
  load_examples(*train_state_, context_.data_module.data(), Split::Train, order_.batch(steps_));
  load_draws(steps_);
}

bool TrainLoop::begin_step() {
  make_due_changes();
  Control& control = context_.job.control;
  const Index before = steps_ + std::ssize(open_steps_);
  const auto asked = control.now();
  OpenStep step{.between_ms = last_begun_ ? control.milliseconds_since(*last_begun_) : 0,
                .overlaps = !open_steps_.empty()};
  ExampleTables tables;
  if (pipeline_ == Pipeline::Resident) {
    tables = context_.data_module.resident()->tables();
    context_.data_module.resident()->find_rows(order_.batch(before), rows_);
  } else {
    loader_->load(before, train_state_->batch().inputs, train_state_->batch().targets);
  }
  load_draws(before);
  step.load_ms = control.milliseconds_since(asked);

  // The clock is read only where the phase changes, since a tiny op takes no longer than that.
  double* part = &step.parts.upload_ms;
  auto part_start = control.now();
  const auto go_on_to = [&](double* next) {
    const auto now = control.now();
    *std::exchange(part, next) +=
        std::chrono::duration<double, std::milli>(now - std::exchange(part_start, now)).count();
  };
  const std::vector<Instruction>& ops = train_state_->compiled().step.program.instructions;
  const auto gate = [&](std::size_t op) {
    if (double* next = &step.parts[ops[op].phase]; next != part) go_on_to(next);
    return control.proceed();
  };
  if (!train_state_->begin_step(std::cref(gate), tables, rows_)) return false;
  go_on_to(nullptr);
  last_begun_ = part_start;
  open_steps_.push_back(step);
  return true;
}

StepResult TrainLoop::finish_step() {
  StepResult result = train_state_->finish_step();
  auto& [metrics, timing, non_finite_weights] = result;
  const OpenStep step = open_steps_.front();
  open_steps_.pop_front();
  metrics.step = ++steps_;
  metrics.parts = timing ? timing->parts : step.parts;
  metrics.step_ms = timing ? timing->busy_ms : step.parts.total();
  metrics.data_ms = step.load_ms;
  metrics.overhead_ms = timing ? 0 : step.between_ms;
  if (timing && step.overlaps) {
    // A device that works ahead loses only the time in which it is idle. Its clock runs through a
    // pause, and the host's does not.
    const double idle_ms =
        std::min(timing->idle_ms, step.between_ms + step.load_ms + step.parts.total());
    metrics.data_ms = std::min(idle_ms, step.load_ms);
    metrics.overhead_ms = idle_ms - metrics.data_ms;
  }
  return result;
}

}  // namespace mantissa
