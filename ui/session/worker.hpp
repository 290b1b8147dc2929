// Trains on a thread of its own, and keeps the news until it is collected.
#pragma once

#include <mutex>
#include <thread>

#include "core/experiments/lesson.hpp"
#include "core/experiments/tuning.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa::ui {

struct RunEvents {
  std::vector<StepMetrics> steps;
  std::optional<RunSummary> summary;
  std::optional<Image> samples;
  std::vector<Probe> probes;
  std::optional<std::vector<Change>> changes;
};

struct Events {
  std::vector<RunRecord> created;
  std::vector<RunEvents> runs;
  std::optional<Progress> progress;
  std::string refusal;  ///< Why nothing was trained, or a command was not carried out.
  std::optional<Tuning> tuning;
  std::optional<Sweep> sweep;
  std::optional<Lesson> lesson;
  bool ended = false;
};

class Worker final : private Observer {
 public:
  using Job = std::function<void(Control&, Observer&)>;

  explicit Worker(Job job);
  /// Stops the training, and waits until its runs are saved.
  ~Worker() override;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  Control& control() { return control_; }
  /// All that has happened since the last call.
  Events collect();

 private:
  void work(const Job& job);
  RunEvents& events_of(std::size_t run);

  void created(const RunRecord& run) override;
  void stepped(std::size_t run, const StepMetrics& metrics) override;
  void summarised(std::size_t run, const RunSummary& summary) override;
  void sampled(std::size_t run, const Image& samples) override;
  void probed(std::size_t run, const Probe& probe) override;
  void changed(std::size_t run, const std::vector<Change>& all) override;
  void declined(const std::string& reason) override;
  void swept(const Sweep& sweep) override;
  void concluded(const Lesson& lesson) override;
  void tuned(const Tuning& tuning) override;
  void progressed(const Progress& progress) override;

  Control control_;
  std::mutex mutex_;
  Events events_;
  std::thread thread_;  // Last, so that it starts when the rest is ready.
};

}  // namespace mantissa::ui
