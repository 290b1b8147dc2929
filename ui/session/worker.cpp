#include "ui/session/worker.hpp"

#include <utility>

#include "core/remote/engine.hpp"

namespace mantissa::ui {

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
