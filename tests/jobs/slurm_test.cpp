// A sweep as a job array.
#include "core/runs/experiment_file.hpp"
#include "tests/support/slurm_stand_in.hpp"
#include "tests/support/watcher.hpp"

namespace mantissa::test {
namespace {

class Slurm : public ::testing::Test {
 protected:
  Slurm() {
    experiment.settings.steps = 1200;
    experiment.grid.batches = {8, 16};
  }

  JobRequest submission() const {
    JobRequest request{JobKind::Sweep, experiment, out};
    request.experiment.slurm = {2, "gpu $(touch pwned)", "gpu:1", "1:00:00"};
    return request;
  }

  void expect_same_as_whole() const {
    Watcher().perform({JobKind::Sweep, experiment, folder / "whole"});
    expect_same_bits(out, folder / "whole");
  }

  /// Calls `act` once, when all four runs are training.
  static void once_training(Watcher& watcher, const std::function<void()>& act) {
    watcher.on_event = [&watcher, act, has_acted = false]() mutable {
      if (watcher.runs.size() == 4 && watcher.steps() > 0 && !std::exchange(has_acted, true)) act();
    };
  }

  TempFolder folder;
  SlurmStandIn slurm;
  fs::path out = folder / "it's 100% $(odd)";
  Experiment experiment = endless_experiment();
};

TEST_F(Slurm, ASweepThatIsRequeuedEqualsTheWholeOne) {
  Watcher watcher;
  once_training(watcher, [&] { slurm.kill_task(2, true); });
  EXPECT_TRUE(watcher.perform(submission()).is_done);
  EXPECT_THAT(slurm.submitted(), AllOf(HasSubstr("\n--array=1-2\n--requeue\n"),
                                       HasSubstr("100%% $(odd)/slurm-%A_%a.log\n"),
                                       HasSubstr("\n--cpus-per-task=1\n--partition=gpu $(touch "
                                                 "pwned)\n--gres=gpu:1\n--time=1:00:00\n")));
  EXPECT_THAT(watcher.stages, HasSubstr("Slurm job 42: 2 running; 4 of 4 cells left"));
  EXPECT_EQ(watcher.notices, "");
  expect_same_as_whole();
  for (const RunRecord& run : watcher.runs)
    EXPECT_EQ(losses_of(run), losses_of(open_run(run.folder)));
}

TEST_F(Slurm, AShardThatFailsIsNamedAndResumingSubmitsTheRest) {
  Watcher watcher;
  once_training(watcher, [&] { slurm.kill_task(2, false); });
  EXPECT_FALSE(watcher.perform(submission()).is_done);
  EXPECT_THAT(watcher.notices,
              AllOf(HasSubstr("2 cells left"), HasSubstr("1 failed"), HasSubstr("slurm-42_*.log")));
  EXPECT_TRUE(Watcher().perform({.kind = JobKind::Resume, .folder = out}).is_done);
  EXPECT_THAT(slurm.submitted(), ::testing::ContainsRegex("--gres=gpu:1.*--gres=gpu:1"));
  expect_same_as_whole();
}

TEST_F(Slurm, ItGoesOnWithoutItsFollowerAndAStopCancelsIt) {
  experiment.settings.steps = 10'000'000;
  Watcher first;
  once_training(first, [&] { first.control.detach(); });
  EXPECT_THAT(fault_in([&] { first.perform(submission()); }), HasSubstr("job 42 goes on"));
  EXPECT_TRUE(can_attach(out));
  const std::string submitted = slurm.submitted();

  Watcher second;
  once_training(second, [&] { second.control.stop(); });
  const JobResult result = second.perform(submission());
  EXPECT_EQ(slurm.submitted(), submitted);
  EXPECT_FALSE(result.is_done || can_attach(out) || is_in_training(out));
  for (const RunRecord& run : result.runs) {
    EXPECT_EQ(run.summary.status, Status::Stopped);
    EXPECT_TRUE(is_there(run.folder / checkpoint_file));
  }
}

TEST_F(Slurm, ItIsSubmittedFromAnotherMachine) {
  const SshHost host;
  host.on_login("PATH=" + slurm.folder().string() + ":$PATH");
  experiment.settings.steps = 5;
  experiment.settings.data = folder / "data";
  write_idx_folder(experiment.settings.data, 40, {16, 16});
  write_experiment(folder / "sweep.json", experiment);
  out = folder / "mirror";
  const auto sweep =
      shell(folder.path(),
            "mantissa-cli sweep sweep.json --remote box --slurm 3 --gres gpu:2 --out mirror");
  EXPECT_EQ(sweep.status, 0) << sweep.err;
  EXPECT_THAT(slurm.submitted(), AllOf(HasSubstr("--array=1-3"), HasSubstr("--gres=gpu:2")));
  expect_same_as_whole();
}

TEST_F(Slurm, ItGoesOnWhenTheLoginNodeEndsItsFollower) {
  const SshHost host;
  host.on_login("PATH=" + slurm.folder().string() + ":$PATH");
  experiment = on_box(experiment);
  experiment.settings.steps = 10'000'000;
  Watcher first;
  once_training(first, [&] { host.signal_jobs("TERM"); });
  EXPECT_THAT(fault_in([&] { first.perform(submission()); }), HasSubstr("job 42 goes on"));
  EXPECT_TRUE(is_in_training(host.results()));
  const std::string submitted = slurm.submitted();
  Watcher second;
  once_training(second, [&] { second.control.stop(); });
  second.perform({.kind = JobKind::Resume, .folder = out});
  EXPECT_EQ(slurm.submitted(), submitted);
  EXPECT_FALSE(is_in_training(host.results()));
}

TEST_F(Slurm, RepeatingItTriesCellsThatDidNotFit) {
  experiment.settings.steps = 2;
  experiment.grid.batches = {8, 1'000'000};
  EXPECT_TRUE(Watcher().perform(submission()).is_done);
  const JobRequest larger{JobKind::Resume, {.slurm = {.shards = 1, .memory = "64G"}}, out};
  EXPECT_THAT(present(Watcher().perform(larger).sweep).cells.back().skip_reason,
              HasSubstr("larger than"));
  EXPECT_THAT(slurm.submitted(), HasSubstr("--mem=64G"));
}

TEST_F(Slurm, BadOptionsAreRefusedAndLeaveNothing) {
  const auto refusal = [&](const std::string& options) {
    const auto result =
        shell(folder.path(), "mantissa-cli sweep --data shapes --out out " + options);
    EXPECT_EQ(result.status, 2);
    EXPECT_FALSE(is_there(folder / "out"));
    return result.err;
  };
  EXPECT_THAT(refusal("--slurm 2 --partition absent"),
              AllOf(HasSubstr("invalid partition"), HasSubstr("sinfo")));
  EXPECT_THAT(refusal("--slurm 2 --data nowhere"), HasSubstr("neither built in"));
  EXPECT_THAT(refusal("--slurm 2 --shard 1/2"), HasSubstr("Leave out --shard"));
  EXPECT_THAT(refusal("--gres gpu:1"), HasSubstr("Add --slurm N"));
  const ScopedVariable path("PATH", "/absent");
  EXPECT_THAT(refusal("--slurm 2"), HasSubstr("login node"));
}

}  // namespace
}  // namespace mantissa::test
