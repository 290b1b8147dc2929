// One run that another process writes, turned back into the events that it was made of.
#pragma once

#include "core/base/line_tail.hpp"
#include "core/runs/step_statistics.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

class FollowedRun {
 public:
  /// Tells the observer of it, with its steps so far. Throws `InputError` if it does not open.
  FollowedRun(const std::filesystem::path& folder, std::size_t number, Observer& observer);

  /// Without its steps, probes and samples.
  const RunRecord& record() const { return record_; }

  /// Tells the observer what its files have gained.
  void poll();
  /// From the training process, since run.json is saved only with each checkpoint.
  void set_live_summary(const RunSummary& summary);
  /// Nothing trains it any more.
  void end();

 private:
  RunRecord open(const std::filesystem::path& folder);
  void read_changes();
  bool read_saved();
  bool read_steps();
  void read_probes();
  void summarise();

  std::size_t number_;
  Observer& observer_;
  RunRecord record_;
  std::optional<RunSummary> live_;
  StepStatistics statistics_{record_};
  Index last_probe_ = 0;
  TailPosition metrics_, probes_;
  std::optional<FileVersion> saved_, samples_;
  bool has_news_ = false;
};

}  // namespace mantissa
