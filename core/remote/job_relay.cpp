#include "core/remote/job_relay.hpp"

#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/experiments/tuning_file.hpp"

namespace mantissa::remote {
namespace {

namespace fs = std::filesystem;

std::string said_by(const PathMap& paths, const std::string& message) {
  const std::string text = paths.text_here(message);
  return text.starts_with(paths.machine.host + ":") ? text
                                                    : "On " + paths.machine.host + ": " + text;
}

void name_files_here(Answer& answer, const PathMap& paths) {
  if (answer.data) {
    answer.data->summary = paths.text_here(answer.data->summary);
    for (std::string& note : answer.data->notes) note = paths.text_here(note);
  }
  if (answer.estimate) answer.estimate->text = paths.text_here(answer.estimate->text);
  if (answer.plan) answer.plan->settings.model = paths.text_here(answer.plan->settings.model);
  if (answer.printed) answer.printed->errors = paths.text_here(answer.printed->errors);
}

std::optional<Sweep> sweep_mirrored_in(const fs::path& mirror) {
  const std::optional<Lesson> lesson = read_lesson_in(mirror);
  return lesson ? lesson->sweep : read_sweep(mirror);
}

}  // namespace

void JobRelay::relay(Reply& reply, const fs::path& mirror, const PathMap& paths) {
  if (reply.report) relay_report(std::move(*reply.report), paths);
  if (!reply.status) return;
  relay_sweep(mirror, paths);
  if (!mirror.empty()) relay_runs(*reply.status, mirror, paths);
  observer_.progressed(reply.status->progress);
}

void JobRelay::relay_report(JobReport report, const PathMap& paths) {
  report_ = std::move(report);
  has_new_cells_ = report_.cells.has_value();
  for (; told_notices_ < report_.notices.size(); ++told_notices_)
    observer_.declined(said_by(paths, report_.notices[told_notices_]));
  if (!report_.answer) return;
  name_files_here(*report_.answer, paths);
  observer_.answered(*report_.answer);
}

void JobRelay::relay_sweep(const fs::path& mirror, const PathMap& paths) {
  if (!has_new_cells_ || !report_.cells) return;
  const bool is_asked_for = request_.kind == JobKind::Sweep || request_.kind == JobKind::DryRun;
  bool is_news = !sweep_;
  if (!sweep_ && is_asked_for) sweep_ = {request_.experiment, cells_of(request_.experiment)};
  if (!sweep_ && !mirror.empty()) sweep_ = sweep_mirrored_in(mirror);
  if (!sweep_) return;
  has_new_cells_ = false;
  for (std::size_t number = 0; number < std::min(sweep_->cells.size(), report_.cells->size());
       ++number) {
    const auto& [reason, seconds] = (*report_.cells)[number];
    Cell& cell = sweep_->cells[number];
    const std::string reason_here = paths.text_here(reason);
    is_news = is_news || cell.skip_reason != reason_here || cell.seconds != seconds;
    cell.skip_reason = reason_here;
    cell.seconds = seconds;
  }
  if (is_news) observer_.swept(*sweep_);
}

void JobRelay::relay_runs(JobStatus& status, const fs::path& mirror, const PathMap& paths) {
  for (const std::string& name : report_.runs) follower_.follow(mirror / name);
  for (JobStatus::Run& run : status.runs) {
    if (!run.summary) continue;
    RunSummary& summary = *run.summary;
    summary.reason = paths.text_here(summary.reason);
    for (std::string& note : summary.input_notes) note = paths.text_here(note);
    if (FollowedRun* followed = follower_.follow(mirror / run.name))
      followed->set_live_summary(summary);
  }
  follower_.poll();
  // A comparison may share its folder with an earlier tuning.
  if (request_.kind != JobKind::Comparison && request_.folders.empty())
    follower_.poll_outcome(mirror);
}

Command JobRelay::translated(Command command) const {
  if (!command.run) return command;
  const std::string name = *command.run < follower_.runs().size()
                               ? follower_.runs()[*command.run].record().folder.filename()
                               : fs::path();
  command.run = std::ranges::find(report_.runs, name) - report_.runs.begin();
  return command;
}

JobResult JobRelay::result(const JobStatus& status, const fs::path& mirror, const PathMap& paths) {
  end();
  if (status.failure) raise_from(*status.failure, paths);
  JobResult result{.runs = follower_.records(),
                   .sweep = sweep_,
                   .is_done = status.is_done,
                   .answer = report_.answer.value_or(Answer{})};
  for (const JobStatus::Run& refused : status.runs) {
    for (RunRecord& run : result.runs) {
      if (run.folder.filename() == refused.name) run.refusal = paths.text_here(refused.refusal);
    }
  }
  if (mirror.empty() || request_.kind == JobKind::Comparison || !request_.folders.empty())
    return result;
  result.lesson = read_lesson_in(mirror);
  if (result.runs.empty()) result.tuning = read_tuning(mirror);
  return result;
}

void raise_from(const Failure& failure, const PathMap& paths) {
  Failure{said_by(paths, failure.message), failure.is_input_error}.raise();
}

}  // namespace mantissa::remote
