// A job that outlives its connection. It is a process of its own, and any later server reaches it
// through files in its folder's .job/, even from another login node.
#pragma once

#include "core/base/locks.hpp"
#include "core/remote/messages.hpp"

namespace mantissa::remote {

/// Its functions throw if they cannot write.
class DetachedJob {
 public:
  /// `folder` takes its results.
  explicit DetachedJob(std::filesystem::path folder);

  /// Does nothing if this job, or the work that it asks for, is going on already. Throws
  /// `InputError` if other work is.
  void start(const Start& start) const;
  void send(std::span<const Order> orders) const;
  /// One whose process has died counts as failed.
  SavedJob state() const;
  /// Removes the folder if it holds no results.
  void discard() const;

  /// In the new process. It goes to the background once the job's state can be read.
  void run(Control& control) const;

 private:
  std::optional<SavedJob> saved_state() const;
  void save(const SavedJob& job) const;
  bool is_alive(const SavedJob& job) const;
  bool is_same_work(const JobRequest& job) const;
  void launch(const Start& start) const;
  JobRequest with_full_folders(JobRequest job) const;

  std::filesystem::path folder_, files_;
};

}  // namespace mantissa::remote
