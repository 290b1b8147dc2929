// Has the engine carry out a job on a thread of its own, and keeps the events until they are
// collected.
#pragma once

#include <mutex>
#include <thread>

#include "core/jobs/job_request.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa::ui {

struct RunEvents {
  std::optional<RunRecord> reopened;  ///< It replaces the run, before the rest is added.
  std::vector<StepMetrics> steps;
  std::optional<RunSummary> summary;
  std::optional<Image> samples;
  std::vector<Probe> probes;
  std::optional<std::vector<Change>> changes;

  /// It uses them up.
  void apply_to(RunRecord& run);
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
  explicit Worker(JobRequest request);
  /// Stops the training, and waits until its runs are saved. On another machine or in Slurm, it
  /// goes on.
  ~Worker() override;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  Control& control() { return control_; }
  const JobRequest& request() const { return request_; }
  /// All that has happened since the last call.
  Events collect();

 private:
  void work();
  RunEvents& events_of(std::size_t run);

  void created(const RunRecord& run) override;
  void stepped(std::size_t run, const StepMetrics& metrics) override;
  void reopened(std::size_t run, const RunRecord& record) override;
  void summarised(std::size_t run, const RunSummary& summary) override;
  void sampled(std::size_t run, const Image& samples) override;
  void probed(std::size_t run, const Probe& probe) override;
  void changed(std::size_t run, const std::vector<Change>& all) override;
  void declined(const std::string& reason) override;
  void swept(const Sweep& sweep) override;
  void concluded(const Lesson& lesson) override;
  void tuned(const Tuning& tuning) override;
  void progressed(const Progress& progress) override;

  JobRequest request_;
  Control control_;
  std::mutex mutex_;
  Events events_;
  std::thread thread_;  // Last, so that it starts when the rest is ready.
};

}  // namespace mantissa::ui
