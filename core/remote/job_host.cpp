#include "core/remote/job_host.hpp"

#include "core/jobs/local_jobs.hpp"

namespace mantissa::remote {

JobHost::JobHost(JobRequest request, Control& control)
    : control_(control), thread_(&JobHost::work, this, std::move(request)) {}

JobHost::~JobHost() {
  control_.detach();
  thread_.join();
}

void JobHost::obey(const Order& order) {
  if (!obeyed_.insert(order.id).second) return;
  if (order.kind == Order::Kind::Pause) control_.pause();
  if (order.kind == Order::Kind::Resume) control_.resume();
  if (order.kind == Order::Kind::Stop) control_.stop();
  if (order.command) control_.send(*order.command);
}

bool JobHost::wait_for_end(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, patience, [this] { return status_.has_ended; });
}

SavedJob JobHost::state() {
  const std::scoped_lock lock(mutex_);
  has_news_ = false;
  status_.is_paused = control_.is_paused();
  SavedJob job{.status = status_, .report = report_};
  for (const auto& [name, run] : unfinished_) job.status.runs.push_back(run);
  return job;
}

bool JobHost::has_news() {
  const std::scoped_lock lock(mutex_);
  return has_news_ || status_.is_paused != control_.is_paused();
}

template <class Change>
void JobHost::report(const Change& change) {
  const std::scoped_lock lock(mutex_);
  change();
  ++report_.revision;
  has_news_ = true;
}

void JobHost::work(const JobRequest& request) {
  std::optional<Failure> failure;
  try {
    note_result(perform_here(request, control_, *this));
  } catch (const std::exception&) {
    failure = Failure::of_current_exception();
  }
  report([&] {
    status_.failure = failure;
    status_.has_ended = true;
  });
  ended_.notify_all();
}

void JobHost::note_result(const JobResult& result) {
  if (result.sweep) swept(*result.sweep);
  const std::scoped_lock lock(mutex_);
  status_.is_done = result.is_done;
  for (const RunRecord& run : result.runs) {
    const std::string name = run.folder.filename();
    if (!run.refusal.empty()) unfinished_[name] = {name, std::nullopt, run.refusal};
  }
}

void JobHost::created(const RunRecord& run) {
  report([&] { report_.runs.push_back(run.folder.filename()); });
}

void JobHost::summarised(std::size_t run, const RunSummary& summary) {
  const std::scoped_lock lock(mutex_);
  const std::string& name = report_.runs.at(run);
  has_news_ = true;
  if (summary.has_ended()) {
    unfinished_.erase(name);
    return;
  }
  RunSummary brief = summary;
  brief.skipped_files.clear();  // They may be many, and run.json has them.
  unfinished_[name] = {name, std::move(brief)};
}

void JobHost::declined(const std::string& reason) {
  report([&] { report_.notices.push_back(reason); });
}

void JobHost::swept(const Sweep& sweep) {
  std::vector<JobReport::CellOutlook> cells;
  cells.reserve(sweep.cells.size());
  for (const Cell& cell : sweep.cells) cells.push_back({cell.skip_reason, cell.seconds});
  report([&] { report_.cells = std::move(cells); });
}

void JobHost::answered(const Answer& answer) {
  report([&] { report_.answer = answer; });
}

void JobHost::progressed(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  status_.progress = progress;
  has_news_ = true;
}

}  // namespace mantissa::remote
