// A run's life. What it does to watch itself is in run_inspection.cpp.
#include "core/train/run.hpp"

#include "core/data/classes.hpp"
#include "core/train/evaluation.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

RunRecord new_record(const Surroundings& around, const RunPlan& plan, std::vector<Change> changes,
                     const std::string& pipeline) {
  const Setup& setup = around.place.setup;
  const DeviceInfo device = around.place.backend.info();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Settings settings = setup.settings;
  settings.pipeline = pipeline;
  return {.settings = std::move(settings),
          .recipe = plan.recipe,
          .changes = std::move(changes),
          .task = plan.model.task,
          .parameters = plan.model.trained_values(),
          .work = work_of(plan.model, plan.options.batch),
          .pipeline = around.place.supply.pipeline_for(pipeline),
          .steps_per_epoch = setup.steps_per_epoch(),
          .data_credit = setup.data.credit,
          .device = device,
          .device_note = around.device_note,
          .weights_note = setup.weights_note,
          .emulated = is_emulated(plan.recipe, device.native_formats),
          .memory = plan.memory,
          .created_us = std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

}  // namespace

Run::Run(const Surroundings& surroundings, std::size_t number, const RunPlan& plan)
    : around_(surroundings),
      number_(number),
      record_(new_record(around_, plan, around_.place.setup.changes,
                         around_.place.setup.pipelines[number])),
      folder_(around_.folder, record_) {
  record_.folder = folder_.path();
  note_input();
  folder_.save(record_);
}

Run::Run(Run& parent, std::size_t number, const Recipe& recipe)
    : around_(parent.around_),
      number_(number),
      stepper_(std::in_place, parent.stepper(), recipe),
      record_(new_record(around_, trainer().plan(), stepper().changes(),
                         parent.record_.settings.pipeline)),
      folder_(around_.folder, record_) {
  record_.folder = folder_.path();
  // The recipe is taken as it was given, and its replay must take it so too.
  record_.settings.loss_scale.reset();
  record_.settings.rounding.reset();
  record_.summary.progress = parent.record_.summary.progress;
  RunRecord announced = record_;
  announced.steps = parent.folder_.steps();
  for (const StepMetrics& step : announced.steps) {
    statistics_.add(step);
    folder_.append(step);
  }
  announced.summary.figures = record_.summary.figures = statistics_.figures();
  note_memory(trainer());
  folder_.save(record_);
  around_.observer.created(announced);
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
    fail(out_of_memory_advice(around_.place.setup, record_.recipe, around_.place.backend));
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

Stepper& Run::stepper() {
  if (stepper_) return *stepper_;
  Stepper& made =
      stepper_.emplace(around_.place, record_.recipe, record_.changes, record_.pipeline);
  note_memory(*made.trainer());
  folder_.save(record_);
  return made;
}

void Run::take_turn(Index last_step) {
  const Control& control = around_.place.control;
  const Index every = record_.settings.probe_every;
  last_step = std::min(last_step, record_.settings.steps);
  attempt([&] {
    while (is_open() && steps() < last_step && !control.is_stopped() && !control.is_called()) {
      if (every > 0 && steps() % every == 0) probe();
      stepper().train_until(
          every > 0 ? std::min(last_step, round_up(steps() + 1, every)) : last_step,
          [this](const StepResult& result) { return record_step(result); });
    }
    if (is_open() && !control.is_stopped()) look_in();
  });
  is_open() ? publish() : close();
}

void Run::change(Change::Kind kind, double value) {
  attempt([&] {
    stepper().change(kind, value);
    record_.changes = stepper().changes();
    folder_.save(record_);
    around_.observer.changed(number_, record_.changes);
  });
  if (!is_open()) close();
}

void Run::close() {
  if (stepper_) {
    attempt([&] {
      note_memory(trainer());
      save_weights(trainer(), folder_.weights_path());
      sample();
      symptoms_.corrupt_statistic = corrupt_statistic(trainer());
      if (is_open() && steps_left() == 0) examine_finished();
      find_the_cause();
    });
  }
  note_input();
  prober_.reset();
  probed_.reset();
  stepper_.reset();
  if (is_open()) record_.summary.status = steps_left() == 0 ? Status::Finished : Status::Stopped;
  record_.summary.findings = diagnose(record_, symptoms_);
  attempt([&] { folder_.save(record_); });
  around_.observer.summarised(number_, record_.summary);
}

bool Run::record_step(const StepResult& result) {
  symptoms_.last_step = result.metrics;
  statistics_.add(result.metrics);
  record_.summary.figures = statistics_.figures();
  around_.observer.stepped(number_, result.metrics);
  folder_.append(result.metrics);
  if (!is_open()) return false;
  if (auto reason = divergence_.add(result.metrics, result.non_finite_weights)) {
    record_.summary.status = Status::Diverged;
    record_.summary.reason = std::move(*reason);
    if (result.non_finite_weights) broken_at_ = steps();
  }
  return is_open();
}

void Run::note_memory(const Trainer& of) {
  const Workplace& place = around_.place;
  record_.engines = of.engines();
  record_.summary.peak_bytes = of.allocated_bytes();
  record_.summary.card = place.backend.card_memory();
  record_.summary.resident_bytes =
      record_.pipeline == Pipeline::Resident ? place.supply.resident()->bytes() : 0;
}

void Run::note_input() {
  constexpr std::size_t most_named = 1000;
  const DataInfo& data = around_.place.setup.data;
  RunSummary& summary = record_.summary;
  std::vector<std::string> skipped = around_.place.supply.data().faults();
  summary.skipped_images = std::ssize(skipped) + std::ssize(data.skipped);
  skipped.insert(
      skipped.end(), data.skipped.begin(),
      data.skipped.begin() + static_cast<Index>(std::min(most_named, data.skipped.size())));
  summary.input_notes = stepper_ ? stepper_->input_notes() : std::vector<std::string>{};
  if (!skipped.empty())
    summary.input_notes.insert(summary.input_notes.begin(),
                               skipped_note(summary.skipped_images, skipped));
  summary.input_notes.insert(summary.input_notes.end(), data.notes.begin(), data.notes.end());
  if (!around_.files_are_warm) {
    summary.input_notes.emplace_back(
        "The files outgrow the system's cache, so a run may find some there that the run before it "
        "has read.");
  }
  summary.skipped_files = std::move(skipped);
}

void Run::publish() {
  note_input();
  record_.summary.findings = diagnose(record_, symptoms_);
  around_.observer.summarised(number_, record_.summary);
}

}  // namespace mantissa
