#include "ui/session/session.hpp"

#include <QStandardPaths>

#include <set>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/experiments/auto_tune.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/comparison.hpp"
#include "core/experiments/dry_run.hpp"
#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/runs/run_folder.hpp"
#include "ui/session/qt_text.hpp"
#include "ui/session/worker.hpp"

namespace mantissa::ui {
namespace {

std::filesystem::path new_folder(const std::filesystem::path& parent, std::string_view name,
                                 std::string_view suffix) {
  return dated_folder(parent.empty() ? Session::default_parent_folder() : parent, name, suffix);
}

/// The files may have changed since this process last read them.
void read_data_afresh(std::span<const RunRecord> runs, Control& control) {
  std::set<std::string> read;
  for (const RunRecord& run : runs) {
    if (!read.insert(run.settings.data).second) continue;
    try {
      describe_data(run.settings.data_request(),
                    {.watch = [&](const std::string& /*progress*/) { return control.proceed(); }});
    } catch (const InputError&) {
      continue;  // Resuming names it, and goes on with the runs on other data.
    }
  }
}

std::set<std::string> folders_of(std::span<const RunRecord> runs) {
  std::set<std::string> folders;
  for (const RunRecord& run : runs) folders.insert(run.folder.string());
  return folders;
}

void apply(RunEvents& events, RunRecord& run) {
  // A resumed run goes back to its checkpoint.
  const Index kept = events.steps.empty() ? Settings::max_steps : events.steps.front().step - 1;
  if (kept < std::ssize(run.steps)) {
    run.steps.resize(kept);
    std::erase_if(run.probes, [&](const Probe& probe) { return probe.step > kept; });
  }
  // Moving a long history to make room would hold up the window.
  if (!events.steps.empty()) run.steps.reserve(std::min<Index>(run.settings.steps, 4'000'000));
  run.steps.insert(run.steps.end(), events.steps.begin(), events.steps.end());
  if (events.summary) run.summary = std::move(*events.summary);
  run.probes.insert(run.probes.end(), events.probes.begin(), events.probes.end());
  if (events.changes) run.changes = std::move(*events.changes);
  if (events.samples) run.samples = std::move(*events.samples);
}

}  // namespace

Session::Session(QObject* parent) : QObject(parent) {
  timer_.setInterval(100);
  connect(&timer_, &QTimer::timeout, this, &Session::collect);
}

Session::~Session() = default;

Activity Session::activity() const {
  if (!worker_) return Activity::Idle;
  if (worker_->control().is_stopped()) return Activity::Stopping;
  if (worker_->control().is_paused()) return Activity::Paused;
  return progress_.steps_total == 0 ? Activity::Preparing : Activity::Training;
}

std::filesystem::path Session::default_parent_folder() {
  const QString data = QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation);
  return std::filesystem::path(data.toStdString()) / "mantissa/runs";
}

void Session::start(const Experiment& experiment, std::filesystem::path folder, Earlier earlier) {
  if (worker_) return;
  if (folder.empty()) {
    // Runs that share the charts share a folder, so they open together again.
    if (earlier == Earlier::Keep && runs_.size() > 0 && study_folder_.empty())
      folder = runs_.records().back().folder.parent_path();
    if (!is_writable(folder))
      folder = dated_folder(default_parent_folder(), experiment.settings.model);
  }
  begin(Job::Comparison, earlier, [=](Control& control, Observer& observer) {
    train_comparison(experiment, folder, control, observer);
  });
}

void Session::start_next(const Experiment& experiment) {
  worker_ ? waiting_.push_back(experiment) : start(experiment, {}, Earlier::Keep);
}

void Session::tune(const Experiment& experiment, const TuneOptions& options,
                   const std::filesystem::path& parent) {
  if (worker_) return;
  const auto folder = new_folder(parent, experiment.settings.model, "-tune");
  runs_.tuning.reset();
  tuning_folder_ = folder;
  begin(Job::Tuning, Earlier::Keep, [=](Control& control, Observer& observer) {
    auto_tune(experiment, options, folder, control, observer);
  });
  Q_EMIT changed();
}

void Session::dry_run(const Experiment& experiment) {
  if (worker_) return;
  begin(Job::DryRun, Earlier::Keep, [=](Control& control, Observer& observer) {
    run_sweep(experiment, {}, {}, true, control, observer);
  });
}

void Session::sweep(const Experiment& experiment, const std::filesystem::path& parent) {
  if (worker_) return;
  clear();
  study_folder_ = new_folder(parent, experiment.settings.model, "-sweep");
  begin_sweep(experiment);
}

void Session::run_lesson(const std::filesystem::path& parent) {
  std::optional<Lesson>& lesson = runs_.lesson;
  if (worker_ || !lesson) return;
  lesson->conclusion.clear();
  study_folder_ = new_folder(parent, lesson->name, "-lesson");
  begin_lesson(*lesson);
}

bool Session::has_unfinished_tuning() const {
  return runs_.tuning && !runs_.tuning->has_ended();
}

bool Session::has_unfinished_cells() const {
  const Sweep* sweep = runs_.lesson ? &runs_.lesson->sweep : runs_.sweep ? &*runs_.sweep : nullptr;
  if (sweep == nullptr || study_folder_.empty()) return false;
  const std::vector<const RunRecord*> runs = runs_of(sweep->cells, runs_.records());
  for (std::size_t cell = 0; cell < runs.size(); ++cell) {
    if (runs[cell] == nullptr ? sweep->cells[cell].skip_reason.empty() : !runs[cell]->has_ended())
      return true;
  }
  return false;
}

std::vector<std::filesystem::path> Session::unfinished_runs() const {
  std::vector<std::filesystem::path> folders;
  for (const RunRecord& run : runs_.records()) {
    if (run.has_ended() || (has_unfinished_tuning() && run.folder.parent_path() == tuning_folder_))
      continue;
    folders.push_back(run.folder);
  }
  return folders;
}

bool Session::can_resume() const {
  return !worker_ &&
         (has_unfinished_tuning() || !unfinished_runs().empty() || has_unfinished_cells());
}

void Session::resume() {
  if (!can_resume()) return;
  const bool is_study = has_unfinished_cells();
  if (is_study && runs_.lesson) {
    begin_lesson(*runs_.lesson);
  } else if (is_study && runs_.sweep) {
    begin_sweep(runs_.sweep->experiment);
  } else if (!unfinished_runs().empty()) {
    resume_comparison();
  } else {
    begin(Job::Tuning, Earlier::Keep,
          [folder = tuning_folder_](Control& control, Observer& observer) {
            resume_tuning(folder, control, observer);
          });
  }
}

void Session::resume_comparison() {
  const std::vector<std::filesystem::path> folders = unfinished_runs();
  begin(Job::Comparison, Earlier::Keep, [folders](Control& control, Observer& observer) {
    std::vector<RunRecord> runs;
    for (const std::filesystem::path& folder : folders) {
      try {
        runs.push_back(open_run(folder));
      } catch (const InputError& error) {
        observer.declined(error.what());
      }
    }
    read_data_afresh(runs, control);
    if (!runs.empty()) resume_runs(std::move(runs), control, observer);
  });
}

void Session::begin_sweep(const Experiment& experiment) {
  begin(Job::Study, Earlier::Replace,
        [experiment, folder = study_folder_](Control& control, Observer& observer) {
          run_sweep(experiment, folder, {}, false, control, observer);
        });
}

void Session::begin_lesson(const Lesson& lesson) {
  begin(Job::Study, Earlier::Replace,
        [lesson, folder = study_folder_](Control& control, Observer& observer) {
          mantissa::run_lesson(lesson, folder, control, observer);
        });
}

void Session::begin(Job kind, Earlier earlier, std::function<void(Control&, Observer&)> job) {
  job_ = kind;
  earlier_ = earlier;
  first_new_run_.reset();
  progress_ = {};
  stepped_to_ = 0;
  worker_ = std::make_unique<Worker>(std::move(job));
  timer_.start();
  Q_EMIT activity_changed();
}

Range Session::live_runs() const {
  if (!worker_ || !first_new_run_ || worker_->control().is_stopped()) return {};
  return {*first_new_run_, runs_.size()};
}

void Session::send(Command command) {
  if (live_runs().size() > 0) worker_->control().send(std::move(command));
}

void Session::step_once() {
  if (live_runs().size() == 0) return;
  set_paused(true);
  // Presses that come faster than the news still count one each.
  for (Index run = live_runs().begin; run < live_runs().end; ++run) {
    const RunRecord& record = runs_.records()[run];
    if (record.summary.status == Status::Running)
      stepped_to_ = std::max(stepped_to_, std::ssize(record.steps));
  }
  send({Command::Kind::StepTo, std::nullopt, static_cast<double>(++stepped_to_)});
}

void Session::set_paused(bool paused) {
  if (!worker_) return;
  if (paused) {
    worker_->control().pause();
  } else {
    worker_->control().resume();
    stepped_to_ = 0;
  }
  Q_EMIT activity_changed();
}

void Session::stop() {
  if (!worker_) return;
  waiting_.clear();
  worker_->control().stop();
  Q_EMIT activity_changed();
}

void Session::show(Results results, Earlier earlier) {
  if (worker_) return;
  if (earlier == Earlier::Replace) {
    clear();
    runs_.sweep = std::move(results.sweep);
    runs_.lesson = std::move(results.lesson);
    if (runs_.sweep || runs_.lesson) study_folder_ = results.folder;
  }
  if (results.tuning) {
    runs_.tuning = std::move(results.tuning);
    tuning_folder_ = std::filesystem::weakly_canonical(results.folder);
  }
  const std::string faults = join(results.faults(), "\n\n");
  runs_.left_out.insert(runs_.left_out.end(), results.left_out.begin(), results.left_out.end());
  const std::set<std::string> shown = folders_of(runs_.records());
  std::erase_if(results.runs,
                [&](const RunRecord& run) { return shown.contains(run.folder.string()); });
  runs_.add(std::move(results.runs));
  announce_rearranged();
  Q_EMIT activity_changed();
  // Later, because the window may not be on the screen yet.
  if (!faults.empty())
    QTimer::singleShot(0, this, [this, faults] { Q_EMIT found_damage(to_qt(faults)); });
}

// Auto-tune reports no steps, so trials that are on the charts fall behind when it is resumed.
void Session::reopen_trials() {
  const auto is_trial = [&](int run) { return runs_[run].folder.parent_path() == tuning_folder_; };
  if (runs_.remove_if(is_trial) == 0) return;
  runs_.add(runs_inside(tuning_folder_).runs);
  announce_rearranged();
}

void Session::close_lesson() {
  if (worker_) return;
  runs_.lesson.reset();
  study_folder_.clear();
  announce_rearranged();
  Q_EMIT activity_changed();
}

void Session::remove(int run) {
  if (worker_) return;
  const int first = runs_.first_seed(run);
  runs_.remove_if([&](int other) { return runs_.first_seed(other) == first; });
  announce_rearranged();
}

void Session::clear() {
  if (worker_) return;
  runs_.clear();
  runs_.tuning.reset();
  runs_.sweep.reset();
  runs_.lesson.reset();
  study_folder_.clear();
  progress_ = {};
  announce_rearranged();
  Q_EMIT activity_changed();
}

void Session::set_plan(std::optional<CapacityPlan> plan) {
  runs_.plan = std::move(plan);
  Q_EMIT planned();
}

void Session::set_hidden(int run, bool hidden) {
  if (run < 0 || run >= runs_.size()) return;
  runs_.set_hidden(run, hidden);
  Q_EMIT changed();
}

void Session::collect() {
  Events events = worker_->collect();
  if (!events.created.empty()) take_runs(std::move(events.created));
  if (!events.runs.empty()) {
    runs_.change([&](std::span<RunRecord> records) {
      for (std::size_t run = 0; run < events.runs.size(); ++run) {
        // The next seed or cell counts its steps from the start.
        const std::optional<RunSummary>& summary = events.runs[run].summary;
        if (summary && summary->status != Status::Running) stepped_to_ = 0;
        apply(events.runs[run], records[first_new_run_.value_or(0) + run]);
      }
    });
    Q_EMIT changed();
  }
  if (events.sweep && job_ == Job::DryRun) Q_EMIT dry_run_done(to_qt(dry_run_text(*events.sweep)));
  if (events.sweep && job_ == Job::Study) {
    make_room();
    runs_.sweep = std::move(events.sweep);
    announce_rearranged();
  }
  if (events.lesson) {
    runs_.lesson = std::move(events.lesson);
    Q_EMIT changed();
    Q_EMIT concluded();
  }
  if (events.tuning) {
    runs_.tuning = std::move(events.tuning);
    Q_EMIT changed();
  }
  progress_ = events.progress.value_or(progress_);
  if (events.ended) {
    timer_.stop();
    worker_.reset();
    if (job_ == Job::Tuning) reopen_trials();
  }
  if (events.progress || events.ended) Q_EMIT activity_changed();
  if (!events.refusal.empty()) Q_EMIT refused(to_qt(events.refusal));
  if (events.ended && !waiting_.empty()) {
    start(waiting_.front(), {}, Earlier::Keep);
    waiting_.pop_front();
  }
}

// Only once the worker has something to show is it certain that its job was not refused.
void Session::make_room() {
  if (first_new_run_) return;
  if (earlier_ == Earlier::Replace) runs_.clear();
  if (earlier_ == Earlier::Replace && job_ != Job::Study) {
    runs_.sweep.reset();
    runs_.lesson.reset();
    study_folder_.clear();
  }
  first_new_run_ = runs_.size();
}

void Session::take_runs(std::vector<RunRecord> created) {
  make_room();
  const int first = first_new_run_.value_or(0);
  const std::set<std::string> resumed = folders_of(created);
  first_new_run_ = first - runs_.remove_if([&](int run) {
    return run < first && resumed.contains(runs_[run].folder.string());
  });
  runs_.add(std::move(created));
  announce_rearranged();
}

void Session::announce_rearranged() {
  Q_EMIT rearranged();
  Q_EMIT changed();
}

}  // namespace mantissa::ui
