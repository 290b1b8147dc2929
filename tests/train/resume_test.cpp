// Stopped and killed runs resume to the bits of unbroken ones, and faults lose nothing.
#include <fmt/core.h>

#include <string>
#include <vector>

#include "core/experiments/comparison.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/numeric/random.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "core/train/checkpoint.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

class Resume : public ::testing::Test {
 protected:
  static void expect_same(const std::vector<RunRecord>& runs,
                          const std::vector<RunRecord>& unbroken) {
    ASSERT_EQ(runs.size(), unbroken.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
      EXPECT_EQ(runs[run].summary.status, Status::Finished) << runs[run].summary.reason;
      EXPECT_EQ(losses_of(runs[run]), losses_of(unbroken[run]));
      EXPECT_EQ(runs[run].summary.metrics.skipped_steps,
                unbroken[run].summary.metrics.skipped_steps);
      EXPECT_TRUE(read_file(runs[run].folder / "weights.safetensors") ==
                  read_file(unbroken[run].folder / "weights.safetensors"));
      EXPECT_FALSE(fs::exists(runs[run].folder / "checkpoint.safetensors"));
    }
  }

  void stop_after(const Experiment& experiment, Index steps) const {
    Stopper stopper(steps);
    train_comparison(experiment, folder / "cut", stopper.control, stopper);
  }

  /// Returns the steps that it took.
  Index resume() const {
    Stopper never;
    resume_runs(open_runs(folder / "cut"), never.control, never);
    return never.steps;
  }

  ProcessResult run(const std::string& command) const { return shell(folder.path(), command); }

  TempFolder folder;
};

TEST_F(Resume, AStoppedRunRepeatsNoStepAndKeepsAllItsState) {
  for (const char* model : {"cnn", "dcgan"}) {
    Experiment experiment = small_experiment(model, {"fp16", "bf16-pure"});
    experiment.settings.loss_scale = parse_loss_scale("dynamic:2^22:3");
    experiment.settings.rounding = Rounding::Stochastic;
    experiment.settings.steps = 20;
    experiment.changes = {{2, Change::Kind::Fork, 0, find_recipe("fp32")},
                          {3, Change::Kind::LossScale, 512},
                          {15, Change::Kind::LearningRate, 0.01}};
    experiment.seeds = 2;
    const std::vector<RunRecord> unbroken = train(experiment, folder / model);
    for (const Index steps : {1, 7, 25, 40, 61}) {
      SCOPED_TRACE(std::string(model) + " after " + std::to_string(steps));
      fs::remove_all(folder / "cut");
      stop_after(experiment, steps);
      EXPECT_EQ(resume(), 80 - steps);
      expect_same(open_runs(folder / "cut"), unbroken);
    }
  }
}

// It can only fail on a CPU that has AVX512-BF16.
TEST_F(Resume, RunsFromBeforeNativeBf16StayEmulated) {
  Experiment experiment = small_experiment("cnn", {"bf16"});
  experiment.settings.steps = 20;
  experiment.settings.cpu_bf16 = CpuBf16::Emulated;
  experiment.seeds = 2;
  const std::vector<RunRecord> unbroken = train(experiment, folder / "whole");
  stop_after(experiment, 7);
  Stopper stopper(7);
  run_sweep(experiment, folder / "sweep", {}, false, stopper.control, stopper);
  ASSERT_EQ(run("sed -i '/\"cpu_bf16\"/d' sweep/sweep.json */*/run.json && ! grep -r cpu_bf16 . && "
                "mantissa-cli resume sweep && mantissa-cli resume cut")
                .status,
            0);
  for (const char* name : {"cut", "sweep"}) {
    const std::vector<RunRecord> runs = open_runs(folder / name);
    expect_same(runs, unbroken);
    for (const RunRecord& each : runs) EXPECT_TRUE(each.emulated) << name;
    EXPECT_EQ(
        losses_of(train(read_experiment(runs[0].folder / "run.json"), folder / "again" / name)[0]),
        losses_of(unbroken[0]));
  }
}

TEST_F(Resume, TheScheduleTheDropoutAndTheCropsGoOnWhereTheyWere) {
  Experiment experiment = small_experiment(every_sequence_layer_model, {"fp16"});
  Settings& settings = experiment.settings;
  settings.loss_scale = parse_loss_scale("dynamic:2^20:3");
  settings.steps = 12;
  settings.optimizer = OptimizerKind::AdamW;
  settings.warmup = 4;
  settings.schedule = Schedule::Cosine;
  settings.clip_norm = 0.5;
  settings.accumulate = 2;
  settings.freeze = "patches";
  settings.augment = "flip,crop";
  settings.recompute = Recompute::Blocks;
  const std::vector<RunRecord> unbroken = train(experiment, folder / "whole");
  EXPECT_GT(unbroken.at(0).summary.metrics.skipped_steps, 0);
  for (const Index steps : {2, 7}) {
    fs::remove_all(folder / "cut");
    stop_after(experiment, steps);
    EXPECT_EQ(resume(), 12 - steps);
    expect_same(open_runs(folder / "cut"), unbroken);
  }
}

TEST_F(Resume, AnImportedModelOutlivesItsFile) {
  Experiment experiment = archive_experiment("language", {"fp32", "fp16"});
  experiment.settings.steps = 8;
  const std::vector<RunRecord> unbroken = train(experiment, folder / "whole");
  fs::copy_file(experiment.settings.model, folder / "mine.pt2");
  experiment.settings.model = folder / "mine.pt2";
  stop_after(experiment, 3);
  fs::remove(folder / "mine.pt2");
  fs::rename(folder / "cut", folder / "moved");
  const ProcessResult outcome = run("mantissa-cli resume moved");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  expect_same(open_runs(folder / "moved"), unbroken);
}

TEST_F(Resume, ARunStoppedAtItsLastStepIsStillTested) {
  const Experiment experiment = small_experiment("mlp", {"fp32"});
  stop_after(experiment, experiment.settings.steps);
  EXPECT_EQ(open_runs(folder / "cut")[0].summary.status, Status::Stopped);
  EXPECT_EQ(resume(), 0);
  EXPECT_EQ(open_runs(folder / "cut")[0].summary.quality.accuracy,
            train(experiment, folder / "whole")[0].summary.quality.accuracy);
}

TEST_F(Resume, ARunThatAnotherProcessHasIsLeftAlone) {
  stop_after(small_experiment("mlp", {"fp32", "bf16"}), 2);
  const std::string before = read_file(folder / "cut/fp32/metrics.csv");
  const RunFolder held(folder / "cut/fp32");
  const ProcessResult outcome = run("mantissa-cli resume cut");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("Another process is training"));
  EXPECT_EQ(read_file(folder / "cut/fp32/metrics.csv"), before);
  EXPECT_EQ(open_run(folder / "cut/bf16").summary.status, Status::Finished);
}

TEST_F(Resume, DataThatHasVanishedOrChangedIsRefused) {
  Experiment experiment = small_experiment("mlp", {"fp32"});
  experiment.settings.data = folder / "data";
  write_idx_folder(folder / "data", 40, {8, 8});
  stop_after(experiment, 3);
  fs::rename(folder / "data", folder / "moved");
  EXPECT_THAT(run("mantissa-cli resume cut").err, HasSubstr((folder / "data").string()));
  write_idx_folder(folder / "data", 80, {8, 8});
  EXPECT_THAT(run("mantissa-cli resume cut").err, HasSubstr("has changed"));
  fs::remove_all(folder / "data");
  fs::rename(folder / "moved", folder / "data");
  EXPECT_EQ(resume(), 3);
}

constexpr const char* long_run =
    "mantissa-cli run --model dcgan --width 4 --data shapes --resolution 16 --batch 8 --steps 2000 "
    "--eval-images 0 --precision fp32,fp16 --threads 1 ";

/// Starts the command, and sends the signal some time after metrics.csv has so many lines.
std::string interrupted(const std::string& command, Index lines, Index milliseconds,
                        const char* signal) {
  return fmt::format(
      "{} & while kill -0 $! && [ $(cat cut/fp16/metrics.csv | wc -l) -lt {} ]; do sleep 0.01; "
      "done 2>/dev/null; sleep 0.{:03}; kill -{} $!; wait $!",
      command, lines, milliseconds, signal);
}

TEST_F(Resume, AfterManyKillsAtRandomMoments) {
  ASSERT_EQ(run(std::string(long_run) + "--out whole").status, 0);
  const RandomStream random(0, Draw::Shapes, 0);
  int kills = 0;
  int from_checkpoints = 0;
  for (Index round = 0; round < 24; ++round) {
    const std::string command =
        round == 0 ? std::string(long_run) + "--out cut" : "mantissa-cli resume cut";
    // Every other kill may come while it sets up and cuts its files back.
    const Index lines = round % 2 == 0 ? 2 + 75 * round : 0;
    from_checkpoints += fs::exists(folder / "cut/fp16/checkpoint.safetensors") ? 1 : 0;
    kills +=
        run(interrupted(command, lines, random.below(round, 40), "KILL")).status == 137 ? 1 : 0;
    ASSERT_EQ(open_runs(folder / "cut").size(), 2U);
  }
  EXPECT_GE(kills, 12);
  EXPECT_GT(from_checkpoints, 0);
  EXPECT_EQ(run("mantissa-cli resume cut").status, 0);
  expect_same(open_runs(folder / "cut"), open_runs(folder / "whole"));
  EXPECT_EQ(run("ls cut/*/*.partial").out, "");
}

TEST_F(Resume, AComparisonThatIsKilledAsItStartsHasAllItsRuns) {
  const ProcessResult killed =
      run("mantissa-cli run --model tiny --seeds 40 --steps 100000 --out cut & "
          "while kill -0 $! && [ ! -e cut/fp32/run.json ]; do :; done; kill -KILL $!; wait $!");
  ASSERT_EQ(killed.status, 137);
  EXPECT_EQ(open_runs(folder / "cut").size(), 120U);
}

TEST_F(Resume, RunsThatWereNotYetMovedBesideTheFirstAreFound) {
  const Experiment experiment = small_experiment("mlp", {"fp32", "fp16", "bf16"});
  stop_after(experiment, 1);
  ASSERT_EQ(
      run("cd cut && mkdir fp32/.companions && mv bf16 fp32/.companions && mkdir bf16").status, 0);
  resume();
  expect_same(open_runs(folder / "cut"), train(experiment, folder / "whole"));
  EXPECT_FALSE(fs::exists(folder / "cut/fp32/.companions"));
}

TEST_F(Resume, CtrlCSavesTheLastStep) {
  const ProcessResult outcome =
      run(interrupted(std::string(long_run) + "--steps 1000000 --out cut", 20, 0, "INT"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("mantissa-cli resume cut"));
  for (const RunRecord& each : open_runs(folder / "cut")) {
    EXPECT_EQ(each.summary.reason, "");
    EXPECT_EQ(checkpoint_position(each.folder / "checkpoint.safetensors").steps,
              std::ssize(each.steps));
  }
}

TEST_F(Resume, AfterTheDiskWasFull) {
  const std::string command =
      "mantissa-cli run --model tiny --steps 900 --probes off --precision fp32 ";
  const ProcessResult full = run("ulimit -f 80; " + command + "--out cut");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, AllOf(HasSubstr("Cannot write"), HasSubstr("has room")));
  EXPECT_EQ(run("mantissa-cli resume cut && " + command + "--out whole").status, 0);
  expect_same(open_runs(folder / "cut"), open_runs(folder / "whole"));
}

}  // namespace

}  // namespace mantissa::test
