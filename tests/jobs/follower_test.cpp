// A folder that another process trains in, or this one on another thread.
#include "core/jobs/follower.hpp"

#include <thread>

#include "core/experiments/results.hpp"
#include "core/runs/metrics_csv.hpp"
#include "tests/support/ssh_host.hpp"
#include "tests/support/watcher.hpp"

namespace mantissa::test {
namespace {

TEST(Follower, RunsShowAsRunningWhileTheyTrainOrWaitAndGrowToTheirEnd) {
  const TempFolder folder;
  Experiment experiment = small_experiment("dcgan", {"fp32", "fp16"});
  experiment.seeds = 2;
  experiment.settings.probe_every = 2;
  Watcher trainer;
  std::atomic<bool> has_paused = false;
  trainer.on_event = [&] {
    if (!has_paused.exchange(true)) trainer.control.pause();
  };
  std::jthread training([&] { trainer.perform({JobKind::Comparison, experiment, folder.path()}); });
  EXPECT_TRUE(comes_true([&] { return trainer.control.is_paused(); }));
  for (const fs::path& opened : {folder.path(), folder / "fp16-2"}) {
    for (const RunRecord& run : open_results(opened).runs)
      EXPECT_EQ(run.summary.status, Status::Running);
  }

  Watcher follower;
  const std::jthread releasing([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    trainer.control.resume();
  });
  follower.perform({.kind = JobKind::Follow, .folders = {folder.path()}});
  training.join();
  ASSERT_EQ(follower.runs.size(), 4U);
  for (std::size_t run = 0; run < 4; ++run) {
    EXPECT_EQ(losses_of(follower.runs[run]), losses_of(trainer.runs[run]));
    EXPECT_EQ(follower.runs[run].probes.size(), trainer.runs[run].probes.size());
    EXPECT_EQ(follower.runs[run].samples.pixels, trainer.runs[run].samples.pixels);
    EXPECT_EQ(follower.runs[run].summary.status, Status::Finished);
  }
  EXPECT_FALSE(is_in_training(folder.path()));
}

TEST(Follower, WaitsForHalfARowAndStartsAgainWhenARunGoesBack) {
  const TempFolder folder;
  RunRecord run = made_up_run("fp32", {3, 2});
  run.summary.status = Status::Running;
  run.summary.metrics.steps = 0;
  const fs::path metrics = create_run(folder.path(), run) / metrics_file;
  Watcher watcher;
  Follower follower(watcher);
  follower.follow_all(folder.path());
  const auto losses_after = [&](const std::string& text, OutputFile::Earlier earlier) {
    OutputFile(metrics, earlier).write(text);
    follower.poll();
    return losses_of(watcher.runs.at(0));
  };
  const auto row = [&](Index step, double loss) { return metrics_row(run.task, {step, {loss}}); };
  using enum OutputFile::Earlier;
  EXPECT_THAT(losses_after(row(3, 1.25).substr(0, 5), Keep), ElementsAre(3, 2));
  EXPECT_THAT(losses_after(row(3, 1.25).substr(5), Keep), ElementsAre(3, 2, 1.25));
  EXPECT_THAT(losses_after(metrics_header(run.task) + row(1, 3), Replace), ElementsAre(3));
  EXPECT_THAT(losses_after(metrics_header(run.task) + row(1, 7) + row(2, 8), Replace),
              ElementsAre(7, 8));
  EXPECT_EQ(watcher.runs.at(0).summary.status, Status::Running);
  fs::remove_all(metrics.parent_path());
  follower.end();
  EXPECT_EQ(watcher.runs.at(0).steps.size(), 2U);
  EXPECT_THAT(watcher.runs.at(0).summary.reason, HasSubstr("killed"));
}

TEST(Follower, LookingAtALockNeverKeepsATrainerOut) {
  const TempFolder folder;
  const std::jthread looker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) is_locked(folder / "lock");
  });
  for (int tries = 0; tries < 2000; ++tries) ASSERT_TRUE(FileLock(folder / "lock").is_held());
  const FileLock held(folder / "lock");
  EXPECT_TRUE(is_locked(folder / "lock"));
  EXPECT_FALSE(FileLock(folder / "lock").is_held());
}

}  // namespace
}  // namespace mantissa::test
