#include "ui/session/worker.hpp"

#include <utility>

namespace mantissa::ui {

Worker::Worker(Job job) : thread_(&Worker::work, this, std::move(job)) {}

Worker::~Worker() {
  control_.stop();
  thread_.join();
}

News Worker::collect() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

void Worker::work(const Job& job) {
  try {
    job(control_, *this);
  } catch (const std::exception& error) {
    declined(error.what());
  }
  const std::scoped_lock lock(mutex_);
  news_.ended = true;
}

RunNews& Worker::news_of(std::size_t run) {
  if (news_.runs.size() <= run) news_.runs.resize(run + 1);
  return news_.runs[run];
}

void Worker::created(const RunRecord& run) {
  const std::scoped_lock lock(mutex_);
  news_.created.push_back(run);
}

void Worker::stepped(std::size_t run, const StepMetrics& metrics) {
  const std::scoped_lock lock(mutex_);
  news_of(run).steps.push_back(metrics);
}

void Worker::summarised(std::size_t run, const RunSummary& summary) {
  const std::scoped_lock lock(mutex_);
  news_of(run).summary = summary;
}

void Worker::sampled(std::size_t run, const Image& samples) {
  const std::scoped_lock lock(mutex_);
  news_of(run).samples = samples;
}

void Worker::probed(std::size_t run, const Probe& probe) {
  const std::scoped_lock lock(mutex_);
  news_of(run).probes.push_back(probe);
}

void Worker::changed(std::size_t run, const std::vector<Change>& all) {
  const std::scoped_lock lock(mutex_);
  news_of(run).changes = all;
}

void Worker::declined(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  news_.refusal = reason;
}

void Worker::swept(const Sweep& sweep) {
  const std::scoped_lock lock(mutex_);
  news_.sweep = sweep;
}

void Worker::concluded(const Lesson& lesson) {
  const std::scoped_lock lock(mutex_);
  news_.lesson = lesson;
}

void Worker::tuned(const Tuning& tuning) {
  const std::scoped_lock lock(mutex_);
  news_.tuning = tuning;
}

void Worker::progressed(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  news_.progress = progress;
}

}  // namespace mantissa::ui
