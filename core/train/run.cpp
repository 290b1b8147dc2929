#include "core/train/run.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/runs/fingerprints.hpp"
#include "core/runs/tensor_cores.hpp"
#include "core/train/checkpoint.hpp"
#include "core/train/weights.hpp"

namespace mantissa {
namespace {

RunRecord fork_record(const TrainContext& context, const RunRecord& parent, const TrainLoop& fork) {
  RunRecord record = context.new_record(fork.train_state()->compiled(), parent.settings.pipeline);
  record.changes = fork.changes();
  record.settings = parent.settings;
  record.weights_fingerprint = parent.weights_fingerprint;
  // The recipe is taken as it was given, and its replay must take it so too.
  record.settings.loss_scale.reset();
  record.settings.rounding.reset();
  record.summary.progress = parent.summary.progress;
  record.steps = open_run(parent.folder).steps;
  record.folder = create_run(context.job.folder, record);
  return record;
}

}  // namespace

Run::Run(TrainContext& context, std::size_t number, const CompiledModel& compiled,
         const std::filesystem::path& path, Callbacks callbacks)
    : context_(context),
      number_(number),
      folder_(std::in_place, path),
      record_(open_run(path)),
      callbacks_(std::move(callbacks)) {
  if (record_.has_ended()) {  // Another process came first.
    folder_.reset();
    return;
  }
  const RunRecord fresh = context_.new_record(compiled, record_.settings.pipeline);
  require_same_data(record_, fresh);
  const Index kept = verify_checkpoint(folder().checkpoint_path(), record_, compiled.state).steps;
  if (kept == 0) require_same_weights(record_);
  folder().keep_copies(std::exchange(record_.damage, {}));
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
  observer().summarised(number_, record_.summary);
}

Run::Run(Run& parent, std::size_t number, const Recipe& recipe, Callbacks callbacks)
    : context_(parent.context_),
      number_(number),
      loop_(std::in_place, parent.loop(), recipe),
      record_(fork_record(context_, parent.record_, loop())),
      callbacks_(std::move(callbacks)) {
  folder_.emplace(record_.folder);
  RunRecord announced = record_;
  go_back_to(loop().steps());
  announced.summary = record_.summary;
  note_memory(train_state());
  checkpoint();
  observer().created(announced);
}

void Run::go_back_to(Index step) {
  std::vector<StepMetrics>& rows = record_.steps;
  while (std::ssize(rows) < step) rows.push_back(StepMetrics::missing(std::ssize(rows) + 1));
  rows.resize(step);
  missing_rows_ = std::count_if(rows.begin(), rows.end(), std::mem_fn(&StepMetrics::is_missing));
  std::erase_if(record_.probes, [&](const Probe& probe) { return probe.step > step; });
  record_.summary = {.progress = std::move(record_.summary.progress)};
  std::erase_if(record_.summary.progress,
                [&](const Quality& quality) { return quality.step > step; });
  note_input();
  folder().save(record_);
  folder().start_from(record_);
  for (const StepMetrics& metrics : std::exchange(record_.steps, {})) {
    statistics_.add(metrics);
    if (metrics.is_missing()) continue;
    divergence_.add(metrics, false);
    for (const auto& callback : callbacks_) callback->on_step(*this, metrics, false);
  }
  record_.summary.metrics = statistics_.metrics();
}

RunFolder& Run::folder() {
  if (!folder_) throw std::logic_error("A closed run was asked to write.");
  return *folder_;
}

void Run::checkpoint() {
  folder().sync();
  folder().save(record_);
  loop().save(folder().checkpoint_path(), record_);
}

Index Run::free_memory() {
  note_input();
  loop_.reset();
  return record_.memory.peak.total();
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
    fail(out_of_memory_advice(context_.setup, record_.recipe, context_.backend()));
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

TrainLoop& Run::loop() {
  if (loop_) return *loop_;
  TrainLoop& made = loop_.emplace(context_, record_.recipe, record_.changes, record_.pipeline,
                                  folder().checkpoint_path());
  note_memory(*made.train_state());
  folder().save(record_);
  return made;
}

void Run::take_turn(Index last_step) {
  last_step = std::min(last_step, record_.settings.steps);
  attempt([&] {
    while (is_open() && steps() < last_step && !control().is_stopped() && !control().is_called()) {
      Index until = last_step;
      for (const auto& callback : callbacks_)
        until = std::min(until, callback->before_steps(*this));
      loop().train_until(until, [this](const StepResult& result) { return record_step(result); });
    }
    if (!is_open() || control().is_stopped() || steps() == 0) return;
    for (const auto& callback : callbacks_) callback->after_turn(*this);
  });
  if (!is_open()) {
    close();
    return;
  }
  summarise();
  observer().summarised(number_, record_.summary);
}

void Run::change(Change::Kind kind, double value) {
  attempt([&] {
    loop().change(kind, value);
    record_.changes = loop().changes();
    folder().save(record_);
    observer().changed(number_, record_.changes);
  });
  if (!is_open()) close();
}

// The replays that find the cause take a while, so the user hears of the divergence first.
void Run::announce_divergence() const {
  RunSummary early = record_.summary;
  early.status = Status::Running;
  observer().summarised(number_, early);
}

void Run::close() {
  if (record_.summary.status == Status::Diverged) announce_divergence();
  const bool has_every_step = is_open() && steps_left() == 0;
  if (loop_ || (has_every_step && !control().is_stopped())) {
    is_complete_ = has_every_step;
    attempt([&] {
      note_memory(train_state());
      save_weights(train_state(), folder().weights_path());
      for (const auto& callback : callbacks_) callback->on_end(*this);
      if (is_open() && !is_complete_ && steps() > 0) checkpoint();
      for (const auto& callback : callbacks_) callback->after_end(*this);
    });
  }
  if (is_open()) record_.summary.status = is_complete_ ? Status::Finished : Status::Stopped;
  summarise();
  callbacks_.clear();
  loop_.reset();
  attempt([&] {
    folder().sync();
    folder().save(record_);
    if (record_.has_ended()) std::filesystem::remove(folder().checkpoint_path());
  });
  folder_.reset();
  observer().summarised(number_, record_.summary);
}

bool Run::record_step(const StepResult& result) {
  statistics_.add(result.metrics);
  record_.summary.metrics = statistics_.metrics();
  observer().stepped(number_, result.metrics);
  folder().append(result.metrics);
  if (!is_open()) return false;
  for (const auto& callback : callbacks_)
    callback->on_step(*this, result.metrics, result.non_finite_weights);
  if (auto reason = divergence_.add(result.metrics, result.non_finite_weights)) {
    record_.summary.status = Status::Diverged;
    record_.summary.reason = std::move(*reason);
  }
  return is_open();
}

void Run::note_memory(const TrainState& of) {
  record_.engines = of.engines();
  record_.summary.tensor_core_share =
      record_.emulated ? std::nullopt : tensor_core_share(record_.engines);
  record_.summary.peak_bytes = of.allocated_bytes();
  record_.summary.gpu = context_.backend().gpu_memory();
  record_.summary.resident_bytes =
      record_.pipeline == Pipeline::Resident ? context_.data_module.resident()->bytes() : 0;
}

void Run::note_input() {
  constexpr std::size_t max_named = 1000;
  const DataInfo& data = context_.setup.data;
  RunSummary& summary = record_.summary;
  std::vector<std::string> skipped = context_.data_module.data().faults();
  summary.skipped_images = std::ssize(skipped) + std::ssize(data.skipped);
  skipped.insert(
      skipped.end(), data.skipped.begin(),
      data.skipped.begin() + static_cast<Index>(std::min(max_named, data.skipped.size())));
  if (loop_) loader_notes_ = loop_->input_notes();
  summary.input_notes = loader_notes_;
  if (!skipped.empty())
    summary.input_notes.insert(summary.input_notes.begin(),
                               skipped_note(summary.skipped_images, skipped));
  summary.input_notes.insert(summary.input_notes.end(), data.notes.begin(), data.notes.end());
  if (!context_.files_are_warm) {
    summary.input_notes.emplace_back(
        "The files outgrow the system's cache, so a run may find some there that the run before it "
        "has read.");
  }
  if (missing_rows_ > 0) {
    summary.input_notes.push_back(fmt::format(
        "{} went on from its checkpoint, although its metrics.csv had lost {}. The lost values "
        "are nan there, and the statistics leave them out.",
        record_.folder.filename().string(), counted(missing_rows_, "row")));
  }
  summary.skipped_files = std::move(skipped);
}

void Run::summarise() {
  note_input();
  for (const auto& callback : callbacks_) callback->summarise(*this);
}

}  // namespace mantissa
