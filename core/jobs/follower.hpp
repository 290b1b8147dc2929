// Follows folders that other processes write: another Mantissa, Slurm's shards, or a mirror.
#pragma once

#include <deque>
#include <map>

#include "core/jobs/followed_run.hpp"
#include "core/train/control.hpp"

namespace mantissa {

/// It reports as the training process itself would.
class Follower {
 public:
  explicit Follower(Observer& observer) : observer_(observer) {}

  /// Adds the run if it is new. Null while it does not open.
  FollowedRun* follow(const std::filesystem::path& run);
  /// All that the folder holds, or the one run whose folder it is.
  void follow_all(const std::filesystem::path& folder);

  void poll();
  /// For a tuning's trials and a lesson's conclusion.
  void poll_outcome(const std::filesystem::path& folder);
  /// Nothing trains the runs any more.
  void end();

  /// By the numbers that the observer knows.
  const std::deque<FollowedRun>& runs() const { return runs_; }
  std::vector<RunRecord> records() const;

 private:
  bool has_changed(const std::filesystem::path& file);

  Observer& observer_;
  std::deque<FollowedRun> runs_;
  std::map<std::string, FollowedRun*> by_folder_;
  std::map<std::string, std::optional<FileVersion>> versions_;
};

/// Sleeps for a tenth of a second, or for longer if the look that began at `start` was slow. It
/// wakes when `control` is stopped.
void rest_after_look(std::chrono::steady_clock::time_point start, const Control& control);

/// Until nothing trains in any of them, or `control` is stopped.
void follow_folders(std::span<const std::filesystem::path> folders, const Control& control,
                    Observer& observer);

}  // namespace mantissa
