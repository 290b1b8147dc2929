#include "ui/session/worker.hpp"

#include <utility>

#include "core/train/comparison.hpp"

namespace mantissa::ui {

Worker::Worker(Experiment experiment, std::filesystem::path folder)
    : thread_(&Worker::train, this, std::move(experiment), std::move(folder)) {}

Worker::~Worker() {
  control_.stop();
  thread_.join();
}

News Worker::collect() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

void Worker::train(const Experiment& experiment, const std::filesystem::path& folder) {
  std::string refusal;
  try {
    train_comparison(experiment, folder, control_, *this);
  } catch (const std::exception& error) {
    refusal = error.what();
  }
  const std::scoped_lock lock(mutex_);
  news_.refusal = std::move(refusal);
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

void Worker::progressed(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  news_.progress = progress;
}

}  // namespace mantissa::ui
