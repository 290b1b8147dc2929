#include "ui/session/worker.hpp"

#include <utility>

#include "core/remote/engine.hpp"

namespace mantissa::ui {

void RunEvents::apply_to(RunRecord& run) {
  if (reopened) run = std::move(*reopened);
  // A resumed run goes back to its checkpoint.
  const Index kept = steps.empty() ? Settings::max_steps : steps.front().step - 1;
  if (kept < std::ssize(run.steps)) {
    run.steps.resize(kept);
    std::erase_if(run.probes, [&](const Probe& probe) { return probe.step > kept; });
  }
  // Moving a long history to make room would hold up the window.
  if (!steps.empty()) run.steps.reserve(std::min<Index>(run.settings.steps, 4'000'000));
  run.steps.insert(run.steps.end(), steps.begin(), steps.end());
  if (summary) run.summary = std::move(*summary);
  run.probes.insert(run.probes.end(), probes.begin(), probes.end());
  if (changes) run.changes = std::move(*changes);
  if (samples) run.samples = std::move(*samples);
}

Worker::Worker(JobRequest request) : request_(std::move(request)), thread_(&Worker::work, this) {}

Worker::~Worker() {
  control_.detach();
  thread_.join();
}

Events Worker::collect() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(events_, {});
}

void Worker::work() {
  try {
    perform(request_, control_, *this);
  } catch (const std::exception& error) {
    declined(error.what());
  }
  const std::scoped_lock lock(mutex_);
  events_.ended = true;
}

RunEvents& Worker::events_of(std::size_t run) {
  if (events_.runs.size() <= run) events_.runs.resize(run + 1);
  return events_.runs[run];
}

void Worker::created(const RunRecord& run) {
  const std::scoped_lock lock(mutex_);
  events_.created.push_back(run);
}

void Worker::stepped(std::size_t run, const StepMetrics& metrics) {
  const std::scoped_lock lock(mutex_);
  events_of(run).steps.push_back(metrics);
}

void Worker::reopened(std::size_t run, const RunRecord& record) {
  const std::scoped_lock lock(mutex_);
  events_of(run) = {record};
}

void Worker::summarised(std::size_t run, const RunSummary& summary) {
  const std::scoped_lock lock(mutex_);
  events_of(run).summary = summary;
}

void Worker::sampled(std::size_t run, const Image& samples) {
  const std::scoped_lock lock(mutex_);
  events_of(run).samples = samples;
}

void Worker::probed(std::size_t run, const Probe& probe) {
  const std::scoped_lock lock(mutex_);
  events_of(run).probes.push_back(probe);
}

void Worker::changed(std::size_t run, const std::vector<Change>& all) {
  const std::scoped_lock lock(mutex_);
  events_of(run).changes = all;
}

void Worker::declined(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (events_.refusal.find(reason) != std::string::npos) return;
  events_.refusal += (events_.refusal.empty() ? "" : "\n\n") + reason;
}

void Worker::swept(const Sweep& sweep) {
  const std::scoped_lock lock(mutex_);
  events_.sweep = sweep;
}

void Worker::concluded(const Lesson& lesson) {
  const std::scoped_lock lock(mutex_);
  events_.lesson = lesson;
}

void Worker::tuned(const Tuning& tuning) {
  const std::scoped_lock lock(mutex_);
  events_.tuning = tuning;
}

void Worker::progressed(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  events_.progress = progress;
}

}  // namespace mantissa::ui
