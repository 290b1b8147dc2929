#include "core/train/run.hpp"

#include "core/train/evaluation.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

RunRecord new_record(const Surroundings& around, const RunPlan& plan) {
  const Setup& setup = around.setup;
  const DeviceInfo device = around.backend.info();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {.settings = setup.settings,
          .recipe = plan.recipe,
          .task = plan.model.task,
          .parameters = plan.model.trained_values(),
          .data_credit = setup.data.credit,
          .device = device,
          .device_note = around.device_note,
          .emulated = !device.is_native(plan.recipe.operands),
          .memory = plan.memory,
          .created_us = std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

}  // namespace

Run::Run(const Surroundings& surroundings, std::size_t number, const std::filesystem::path& parent)
    : around_(surroundings),
      number_(number),
      record_(new_record(around_, around_.setup.plans[number])),
      folder_(parent, record_),
      gate_([&control = around_.control](std::size_t) { return control.proceed(); }),
      order_(around_.setup.data.train_examples, record_.settings.batch, record_.settings.seed,
             record_.settings.shuffle),
      statistics_(record_.settings.batch),
      divergence_(record_.task, record_.recipe.loss_scale) {
  record_.folder = folder_.path();
  folder_.save(record_);
}

Index Run::steps_left() const {
  return is_open() ? record_.settings.steps - record_.summary.figures.steps : 0;
}

template <class Work>
void Run::attempt(const Work& work) {
  const auto fail = [&](std::string reason) {
    if (record_.summary.status == Status::Failed) return;  // The first fault is the cause.
    record_.summary.status = Status::Failed;
    record_.summary.reason = std::move(reason);
  };
  try {
    work();
  } catch (const std::bad_alloc&) {
    trainer_.reset();
    fail(out_of_memory_advice(around_.setup, number_, around_.backend));
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void Run::take_turn(Index steps) {
  attempt([&] {
    if (!trainer_) begin();
    train_until(record_.summary.figures.steps + std::min(steps, steps_left()));
    if (around_.control.is_stopped()) return;
    // Samples cost about a sixth of a step: often enough to watch, seldom enough to be cheap.
    const bool due = around_.control.milliseconds_since(last_sampled_) > 500 &&
                     record_.summary.figures.steps >= last_sampled_step_ + 4;
    if (last_sampled_step_ == 0 || due) sample();
  });
  if (is_open()) {
    around_.observer.summarised(number_, record_.summary);
  } else {
    close();
  }
}

void Run::close() {
  if (trainer_) {
    attempt([&] {
      note_card_memory();
      evaluate_and_save();
    });
  }
  trainer_.reset();
  if (is_open()) record_.summary.status = steps_left() == 0 ? Status::Finished : Status::Stopped;
  attempt([&] { folder_.save(record_); });
  around_.observer.summarised(number_, record_.summary);
}

void Run::begin() {
  const Settings& settings = record_.settings;
  auto trainer = std::make_unique<Trainer>(around_.setup.plans[number_], around_.backend,
                                           settings.learning_rate);
  if (settings.weights.empty()) {
    initialise_weights(*trainer, settings.seed);
  } else {
    load_weights(*trainer, settings.weights);
  }
  trainer_ = std::move(trainer);
  record_.summary.peak_bytes = trainer_->allocated_bytes();
  record_.engines = trainer_->engines();
  note_card_memory();
  folder_.save(record_);
}

void Run::train_until(Index last_step) {
  const Index most_open = trainer_->most_open_steps();
  while (true) {
    const Index begun = record_.summary.figures.steps + std::ssize(open_steps_);
    if (begun < last_step && std::ssize(open_steps_) < most_open) {
      if (!begin_step()) last_step = begun;
    } else if (open_steps_.empty()) {
      return;
    } else {
      const bool was_open = is_open();
      finish_step();
      // As many steps follow a divergence as may be open, wherever a turn happened to end.
      if (was_open && !is_open()) {
        last_step = std::min(record_.settings.steps, record_.summary.figures.steps + most_open - 1);
      }
    }
  }
}

bool Run::begin_step() {
  const Control& control = around_.control;
  const Index before = record_.summary.figures.steps + std::ssize(open_steps_);
  const auto asked = control.now();
  ExampleTables tables;
  if (around_.resident != nullptr) {
    tables = around_.resident->tables();
    around_.resident->find_rows(order_.batch(before), rows_);
  } else {
    load_examples(*trainer_, around_.data, Split::Train, order_.batch(before));
  }
  load_noise(*trainer_, RandomStream(record_.settings.seed, Draw::Noise, before));
  OpenStep step{.load_ms = control.milliseconds_since(asked)};

  const auto started = control.now();
  if (!trainer_->begin_step(gate_, tables, rows_)) return false;
  step.begin_ms = control.milliseconds_since(started);
  if (!open_steps_.empty()) step.interval_ms = control.milliseconds_since(last_begun_);
  last_begun_ = control.now();
  open_steps_.push_back(step);
  return true;
}

void Run::finish_step() {
  auto [metrics, timing, non_finite_weights] = trainer_->finish_step();
  const OpenStep step = open_steps_.front();
  open_steps_.pop_front();
  metrics.step = record_.summary.figures.steps + 1;
  metrics.step_ms = timing ? timing->busy_ms : step.begin_ms;
  // A device that works ahead waits for input only while it is idle. Its clock runs through a
  // pause, and the host's does not.
  metrics.data_ms =
      timing && step.interval_ms ? std::min(timing->idle_ms, *step.interval_ms) : step.load_ms;

  statistics_.add(metrics);
  record_.summary.figures = statistics_.figures();
  around_.observer.stepped(number_, metrics);
  folder_.append(metrics);
  if (!is_open()) return;
  if (auto reason = divergence_.add(metrics, non_finite_weights)) {
    record_.summary.status = Status::Diverged;
    record_.summary.reason = std::move(*reason);
  }
}

void Run::note_card_memory() {
  record_.summary.card = around_.backend.card_memory();
  record_.summary.resident_bytes = around_.resident != nullptr ? around_.resident->bytes() : 0;
}

void Run::sample() {
  if (record_.task != Task::Generation) return;
  auto samples =
      draw_samples(*trainer_, record_.settings.seed, record_.settings.pixel_range, gate_);
  if (!samples) return;
  record_.samples = std::move(*samples);
  last_sampled_ = around_.control.now();
  last_sampled_step_ = record_.summary.figures.steps;
  around_.observer.sampled(number_, record_.samples);
}

void Run::evaluate_and_save() {
  save_weights(*trainer_, folder_.weights_path());
  sample();
  if (!is_open() || steps_left() > 0 || record_.settings.eval_images == 0) return;
  RunSummary& summary = record_.summary;
  (record_.task == Task::Regression ? summary.test_error : summary.accuracy) =
      evaluate(*trainer_, around_.data, record_.settings.eval_images, gate_).value_or(not_a_number);
}

}  // namespace mantissa
