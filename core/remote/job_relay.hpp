// Turns a server's replies and the mirror's files back into a job's events and its result.
#pragma once

#include "core/jobs/follower.hpp"
#include "core/remote/messages.hpp"
#include "core/remote/path_map.hpp"

namespace mantissa::remote {

/// Throws a server's failure, with the machine's name and the user's own paths.
[[noreturn]] void raise_from(const Failure& failure, const PathMap& paths);

/// It tells the observer of each thing once, whatever a new connection repeats.
class JobRelay {
 public:
  JobRelay(const JobRequest& request, Observer& observer)
      : request_(request), observer_(observer), follower_(observer) {}

  /// `mirror` is empty for a job that saves nothing.
  void relay(Reply& reply, const std::filesystem::path& mirror, const PathMap& paths);

  /// With the server's number for its run.
  Command translated(Command command) const;

  /// Once the job has ended. Throws its failure.
  JobResult result(const JobStatus& status, const std::filesystem::path& mirror,
                   const PathMap& paths);
  /// Nothing more will be heard of the runs.
  void end() { follower_.end(); }

 private:
  void relay_report(JobReport report, const PathMap& paths);
  void relay_sweep(const std::filesystem::path& mirror, const PathMap& paths);
  void relay_runs(JobStatus& status, const std::filesystem::path& mirror, const PathMap& paths);

  const JobRequest& request_;
  Observer& observer_;
  Follower follower_;
  JobReport report_;
  std::optional<Sweep> sweep_;
  std::size_t told_notices_ = 0;
  bool has_new_cells_ = false;
};

}  // namespace mantissa::remote
