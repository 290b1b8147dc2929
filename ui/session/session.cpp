#include "ui/session/session.hpp"

#include <unistd.h>

#include <QStandardPaths>

#include "core/store/run_folder.hpp"
#include "core/train/comparison.hpp"
#include "core/tune/auto_tune.hpp"
#include "ui/session/worker.hpp"

namespace mantissa::ui {
namespace {

void apply(RunNews& news, RunRecord& run) {
  run.steps.insert(run.steps.end(), news.steps.begin(), news.steps.end());
  if (news.summary) run.summary = std::move(*news.summary);
  run.probes.insert(run.probes.end(), news.probes.begin(), news.probes.end());
  if (news.changes) run.changes = std::move(*news.changes);
  if (news.samples) run.samples = std::move(*news.samples);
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
    if (earlier == Earlier::Keep && runs_.size() > 0)
      folder = runs_.records().back().folder.parent_path();
    if (access(folder.c_str(), W_OK) != 0)
      folder = dated_folder(default_parent_folder(), experiment.settings.model);
  }
  earlier_ = earlier;
  is_tuning_ = false;
  begin([=](Control& control, Observer& observer) {
    train_comparison(experiment, folder, control, observer);
  });
}

void Session::start_next(const Experiment& experiment) {
  worker_ ? waiting_.push_back(experiment) : start(experiment, {}, Earlier::Keep);
}

void Session::tune(const Experiment& experiment, const TuneOptions& options,
                   const std::filesystem::path& parent) {
  if (worker_) return;
  const auto folder = dated_folder(parent.empty() ? default_parent_folder() : parent,
                                   experiment.settings.model, "-tune");
  is_tuning_ = true;
  runs_.tuning.reset();
  begin([=](Control& control, Observer& observer) {
    auto_tune(experiment, options, folder, control, observer);
  });
  Q_EMIT changed();
}

void Session::begin(std::function<void(Control&, Observer&)> job) {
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
  }
  Q_EMIT activity_changed();
}

void Session::stop() {
  if (!worker_) return;
  waiting_.clear();
  worker_->control().stop();
  Q_EMIT activity_changed();
}

void Session::show(std::vector<RunRecord> runs, Earlier earlier) {
  if (worker_) return;
  if (earlier == Earlier::Replace) clear();
  for (RunRecord& run : runs) {
    const auto same = [&](const RunRecord& shown) { return shown.folder == run.folder; };
    if (std::none_of(runs_.records().begin(), runs_.records().end(), same)) {
      runs_.add(std::move(run));
    }
  }
  announce_rearranged();
}

void Session::show(Tuning tuning) {
  if (worker_) return;
  runs_.tuning = std::move(tuning);
  Q_EMIT changed();
}

void Session::remove(int run) {
  if (worker_) return;
  runs_.remove(run);
  announce_rearranged();
}

void Session::clear() {
  if (worker_) return;
  runs_.clear();
  runs_.tuning.reset();
  progress_ = {};
  announce_rearranged();
  Q_EMIT activity_changed();
}

void Session::set_plan(std::optional<Plan> plan) {
  runs_.plan = std::move(plan);
  Q_EMIT planned();
}

void Session::set_hidden(int run, bool hidden) {
  if (run < 0 || run >= runs_.size()) return;
  runs_.set_hidden(run, hidden);
  Q_EMIT changed();
}

void Session::collect() {
  News news = worker_->collect();
  if (!news.created.empty()) {
    // Only now is it certain that the new runs were not refused.
    if (!first_new_run_) {
      if (earlier_ == Earlier::Replace) runs_.clear();
      first_new_run_ = runs_.size();
    }
    for (RunRecord& run : news.created) runs_.add(std::move(run));
    announce_rearranged();
  }
  if (!news.runs.empty()) {
    runs_.change([&](std::span<RunRecord> records) {
      for (std::size_t run = 0; run < news.runs.size(); ++run) {
        apply(news.runs[run], records[first_new_run_.value_or(0) + run]);
      }
    });
    Q_EMIT changed();
  }
  if (news.tuning) {
    runs_.tuning = std::move(news.tuning);
    Q_EMIT changed();
  }
  progress_ = news.progress.value_or(progress_);
  if (news.ended) {
    timer_.stop();
    worker_.reset();
  }
  if (news.progress || news.ended) Q_EMIT activity_changed();
  if (!news.refusal.empty()) Q_EMIT refused(QString::fromStdString(news.refusal));
  if (news.ended && !waiting_.empty()) {
    start(waiting_.front(), {}, Earlier::Keep);
    waiting_.pop_front();
  }
}

void Session::announce_rearranged() {
  Q_EMIT rearranged();
  Q_EMIT changed();
}

}  // namespace mantissa::ui
