// Shell scripts in place of sbatch, squeue and scancel. scripts/slurm-check uses a real Slurm.
#pragma once

#include "core/base/machine.hpp"
#include "tests/support/process.hpp"
#include "tests/support/ssh_host.hpp"

namespace mantissa::test {

/// Each task is a process that runs the job's script, and again for as long as it was requeued.
class SlurmStandIn {
 public:
  SlurmStandIn() {
    const std::string here = "cd '" + folder_.path().string() + "'\n";
    put_script(folder_ / "sbatch", here + R"(printf '%s\n' "$@" >>submitted
for word; do case $word in
  --array=1-*) count=${word#*=1-} ;;
  --partition=absent) echo 'sbatch: error: invalid partition specified: absent' >&2; exit 1 ;;
esac; done
for task in $(seq "$count"); do
  echo RUNNING >"state-$task"
  setsid ./task "$task" "$word" </dev/null >>"log-$task" 2>&1 &
done
echo '42;cluster')");
    put_script(folder_ / "task", R"(while :; do
  SLURM_ARRAY_TASK_ID=$1 sh "$2" & echo $! >"pid-$1"
  wait $! && state=COMPLETED || state=FAILED
  rm "pid-$1"
  rm "requeue-$1" 2>/dev/null || break
done
echo $state >"new-$1" && mv "new-$1" "state-$1")");
    put_script(folder_ / "squeue", here + "sed 's/$/ None/' state-*");
    put_script(folder_ / "scancel", here + "kill $(cat pid-*) 2>/dev/null; true");
  }

  ~SlurmStandIn() {
    shell(folder_.path(),
          "rm -f requeue-*; ./scancel; while grep -qs RUNNING state-*; do sleep .05; done");
  }
  SlurmStandIn(const SlurmStandIn&) = delete;
  SlurmStandIn& operator=(const SlurmStandIn&) = delete;

  const fs::path& folder() const { return folder_.path(); }
  /// The arguments of each `sbatch` so far, a line each.
  std::string submitted() const { return read_file(folder_ / "submitted"); }

  /// As a node that fails does.
  void kill_task(int task, bool requeues) const {
    if (requeues) put_file(folder_ / ("requeue-" + std::to_string(task)), "");
    EXPECT_EQ(shell(folder(), "kill -9 $(cat pid-" + std::to_string(task) + ")").status, 0);
  }

 private:
  TempFolder folder_;
  ScopedVariable path_{"PATH", folder_.path().string() + ":" + environment("PATH")};
};

}  // namespace mantissa::test
