// A run's life. What it does to watch itself is in run_inspection.cpp.
#include "core/train/run.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/data/classes.hpp"
#include "core/runs/tensor_cores.hpp"
#include "core/train/checkpoint.hpp"
#include "core/train/evaluation.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

RunRecord fork_record(const Surroundings& around, const RunRecord& parent, const TrainLoop& fork) {
  RunRecord record = new_record(around, fork.train_state()->compiled(), parent.settings.pipeline);
  record.changes = fork.changes();
  record.settings = parent.settings;
  // The recipe is taken as it was given, and its replay must take it so too.
  record.settings.loss_scale.reset();
  record.settings.rounding.reset();
  record.summary.progress = parent.summary.progress;
  record.steps = open_run(parent.folder).steps;
  record.folder = create_run(around.folder, record);
  return record;
}

}  // namespace

RunRecord new_record(const Surroundings& around, const CompiledModel& compiled,
                     const std::string& pipeline) {
  const Setup& setup = around.place.setup;
  const DeviceInfo device = around.place.backend.info();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Settings settings = setup.settings;
  settings.pipeline = pipeline;
  return {.settings = std::move(settings),
          .recipe = compiled.recipe,
          .changes = setup.changes,
          .task = compiled.model.task,
          .parameters = compiled.model.trained_values(),
          .work = work_of(compiled.model, compiled.options.batch),
          .pipeline = around.place.data_module.pipeline_for(pipeline),
          .steps_per_epoch = setup.steps_per_epoch(),
          .data_credit = setup.data.credit,
          .device = device,
          .device_note = around.device_note,
          .weights_note = setup.weights_note,
          .emulated = is_emulated(compiled.recipe, device.native_formats),
          .memory = compiled.memory,
          .created_us = std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

Run::Run(const Surroundings& surroundings, std::size_t number, const CompiledModel& compiled,
         const std::filesystem::path& path)
    : around_(surroundings),
      number_(number),
      folder_(std::in_place, path),
      record_(open_run(path)) {
  if (record_.has_ended()) {  // Another process came first.
    folder_.reset();
    return;
  }
  const RunRecord fresh = new_record(around_, compiled, record_.settings.pipeline);
  if (fresh.steps_per_epoch != record_.steps_per_epoch || fresh.parameters != record_.parameters) {
    throw InputError(fmt::format(
        "{} has changed since {} was started. Put it back as it was, or start a new run.",
        record_.settings.data, path.string()));
  }
  Index kept = checkpoint_position(folder().checkpoint_path()).steps;
  if (kept > std::ssize(record_.steps)) {
    std::filesystem::remove(folder().checkpoint_path());
    kept = 0;
  }
  if (fresh.device.name != record_.device.name ||
      fresh.device.instruction_set != record_.device.instruction_set) {
    if (kept > 0) {
      record_.device_note =
          fmt::format("Its first {} steps were trained on {} ({}), whose sums may round otherwise.",
                      kept, record_.device.name, record_.device.instruction_set);
    }
    record_.device = fresh.device;
    record_.emulated = fresh.emulated;
  }
  record_.pipeline = fresh.pipeline;
  record_.memory = fresh.memory;
  go_back_to(kept);
  around_.observer.summarised(number_, record_.summary);
}

Run::Run(Run& parent, std::size_t number, const Recipe& recipe)
    : around_(parent.around_),
      number_(number),
      loop_(std::in_place, parent.loop(), recipe),
      record_(fork_record(around_, parent.record_, loop())) {
  folder_.emplace(record_.folder);
  RunRecord announced = record_;
  go_back_to(loop().steps());
  announced.summary = record_.summary;
  note_memory(train_state());
  checkpoint();
  around_.observer.created(announced);
}

void Run::go_back_to(Index step) {
  record_.steps.resize(step);
  std::erase_if(record_.probes, [&](const Probe& probe) { return probe.step > step; });
  record_.summary = {.progress = std::move(record_.summary.progress)};
  std::erase_if(record_.summary.progress,
                [&](const Quality& quality) { return quality.step > step; });
  note_input();
  folder().save(record_);
  folder().start_from(record_);
  for (const StepMetrics& metrics : std::exchange(record_.steps, {})) {
    statistics_.add(metrics);
    divergence_.add(symptoms_.last_step = metrics, false);
  }
  record_.summary.metrics = statistics_.metrics();
}

RunFolder& Run::folder() {
  if (!folder_) throw std::logic_error("A closed run was asked to write.");
  return *folder_;
}

void Run::checkpoint() {
  const Control& control = around_.place.control;
  const auto start = control.now();
  folder().sync();
  folder().save(record_);
  loop().save(folder().checkpoint_path());
  checkpoint_ms_ = control.milliseconds_since(start);
  last_checkpoint_ = control.now();
}

// A crash loses at most a fifth of the run so far, or a minute, unless saving would take over 2%.
bool Run::is_checkpoint_due() const {
  const Control& control = around_.place.control;
  const double cost_ms = std::max(
      checkpoint_ms_, 2e-6 * static_cast<double>(record_.memory.peak[Purpose::Weights] +
                                                 record_.memory.peak[Purpose::OptimizerState]));
  const auto runs = static_cast<double>(around_.place.setup.plans.size());
  return control.milliseconds_since(last_checkpoint_) >
         std::max(50 * runs * cost_ms,
                  std::clamp(control.milliseconds_since(begun_) / 5, 250.0, 60e3));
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

TrainLoop& Run::loop() {
  if (loop_) return *loop_;
  TrainLoop& made = loop_.emplace(around_.place, record_.recipe, record_.changes, record_.pipeline,
                                  folder().checkpoint_path());
  note_memory(*made.train_state());
  folder().save(record_);
  return made;
}

void Run::take_turn(Index last_step) {
  const Control& control = around_.place.control;
  const Index every = record_.settings.probe_every;
  last_step = std::min(last_step, record_.settings.steps);
  attempt([&] {
    while (is_open() && steps() < last_step && !control.is_stopped() && !control.is_called()) {
      if (every > 0 && steps() % every == 0) probe();
      loop().train_until(every > 0 ? std::min(last_step, round_up(steps() + 1, every)) : last_step,
                         [this](const StepResult& result) { return record_step(result); });
    }
    if (!is_open() || control.is_stopped()) return;
    look_in();
    if (steps_left() > 0 && is_checkpoint_due()) checkpoint();
  });
  is_open() ? publish() : close();
}

void Run::change(Change::Kind kind, double value) {
  attempt([&] {
    loop().change(kind, value);
    record_.changes = loop().changes();
    folder().save(record_);
    around_.observer.changed(number_, record_.changes);
  });
  if (!is_open()) close();
}

void Run::close() {
  const bool is_stopped = around_.place.control.is_stopped();
  bool is_complete = false;
  if (loop_ || (is_open() && steps_left() == 0 && !is_stopped)) {
    attempt([&] {
      note_memory(train_state());
      save_weights(train_state(), folder().weights_path());
      sample();
      symptoms_.corrupt_statistic = corrupt_statistic(train_state());
      if (is_open() && steps_left() == 0) is_complete = evaluate_finished();
      if (is_open() && !is_complete && steps() > 0) checkpoint();
      find_the_cause();
    });
  }
  note_input();
  prober_.reset();
  probed_.reset();
  loop_.reset();
  if (is_open()) record_.summary.status = is_complete ? Status::Finished : Status::Stopped;
  record_.summary.findings = diagnose(record_, symptoms_);
  attempt([&] {
    folder().sync();
    folder().save(record_);
    if (record_.has_ended()) std::filesystem::remove(folder().checkpoint_path());
  });
  folder_.reset();
  around_.observer.summarised(number_, record_.summary);
}

bool Run::record_step(const StepResult& result) {
  symptoms_.last_step = result.metrics;
  statistics_.add(result.metrics);
  record_.summary.metrics = statistics_.metrics();
  around_.observer.stepped(number_, result.metrics);
  folder().append(result.metrics);
  if (!is_open()) return false;
  if (auto reason = divergence_.add(result.metrics, result.non_finite_weights)) {
    record_.summary.status = Status::Diverged;
    record_.summary.reason = std::move(*reason);
    if (result.non_finite_weights) broken_at_ = steps();
  }
  return is_open();
}

void Run::note_memory(const TrainState& of) {
  const Workplace& place = around_.place;
  record_.engines = of.engines();
  record_.summary.tensor_core_share =
      record_.emulated ? std::nullopt : tensor_core_share(record_.engines);
  record_.summary.peak_bytes = of.allocated_bytes();
  record_.summary.gpu = place.backend.gpu_memory();
  record_.summary.resident_bytes =
      record_.pipeline == Pipeline::Resident ? place.data_module.resident()->bytes() : 0;
}

void Run::note_input() {
  constexpr std::size_t max_named = 1000;
  const DataInfo& data = around_.place.setup.data;
  RunSummary& summary = record_.summary;
  std::vector<std::string> skipped = around_.place.data_module.data().faults();
  summary.skipped_images = std::ssize(skipped) + std::ssize(data.skipped);
  skipped.insert(
      skipped.end(), data.skipped.begin(),
      data.skipped.begin() + static_cast<Index>(std::min(max_named, data.skipped.size())));
  summary.input_notes = loop_ ? loop_->input_notes() : std::vector<std::string>{};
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
