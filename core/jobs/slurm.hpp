// Slurm's own commands, for one job array.
#pragma once

#include <filesystem>
#include <functional>

#include "core/runs/settings.hpp"

namespace mantissa {

inline constexpr const char* slurm_script = "slurm.sh";
inline constexpr std::string_view slurm_log_prefix = "slurm-";
inline constexpr std::string_view slurm_log_suffix = ".log";

/// A task for each shard of the folder's sweep.json, with `threads` cores unless that is zero.
/// Returns the job's number. Throws `InputError` with Slurm's reason.
Index submit_array(const std::filesystem::path& folder, const SlurmOptions& options, Index threads);

struct SlurmTask {
  std::string state;   ///< In Slurm's word, such as `PENDING`.
  std::string reason;  ///< Why it waits.

  /// If not, it waits, runs, or is on its way back to the queue.
  bool has_ended() const;
};

/// Slurm forgets a job some minutes after its end, and it then has no tasks. Throws `InputError` if
/// Slurm is not installed, and `std::runtime_error` if it does not answer.
std::vector<SlurmTask> tasks_of(Index job, const std::function<bool()>& goes_on);

/// Its tasks get SIGTERM, and save their checkpoints. Throws as `tasks_of` does.
void cancel_array(Index job);

}  // namespace mantissa
