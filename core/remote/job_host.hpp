// Carries out a job on a thread of its own, and keeps what a client must know of it. Steps, probes
// and samples are left to the job's folder.
#pragma once

#include <condition_variable>
#include <map>
#include <set>
#include <thread>

#include "core/remote/messages.hpp"
#include "core/train/observer.hpp"

namespace mantissa::remote {

class JobHost final : private Observer {
 public:
  /// `control` must outlive it.
  JobHost(JobRequest request, Control& control);
  /// Detaches the job, and waits for it.
  ~JobHost() override;
  JobHost(const JobHost&) = delete;
  JobHost& operator=(const JobHost&) = delete;

  void obey(const Order& order);
  /// Returns whether it has ended.
  bool wait_for_end(std::chrono::milliseconds patience);
  /// Without its `id` and `lock_host`.
  SavedJob state();
  /// Whether that has changed since it was last taken.
  bool has_news();

 private:
  void work(const JobRequest& request);
  void note_result(const JobResult& result);
  template <class Change>
  void report(const Change& change);

  void created(const RunRecord& run) override;
  void summarised(std::size_t run, const RunSummary& summary) override;
  void declined(const std::string& reason) override;
  void swept(const Sweep& sweep) override;
  void answered(const Answer& answer) override;
  void progressed(const Progress& progress) override;

  Control& control_;
  std::set<std::string> obeyed_;
  std::mutex mutex_;
  std::condition_variable ended_;
  JobStatus status_;
  JobReport report_;
  std::map<std::string, JobStatus::Run> unfinished_;
  bool has_news_ = true;
  std::thread thread_;  // Last, so that it starts when the rest is ready.
};

}  // namespace mantissa::remote
