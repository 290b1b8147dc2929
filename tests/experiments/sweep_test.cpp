// Sweeps: their cells, shards, skipped cells and resumption.
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "core/experiments/repeat_command.hpp"
#include "core/experiments/results.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/experiments/sweep_table.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

class Sweeps : public ::testing::Test {
 protected:
  Sweeps() {
    experiment.grid = {.batches = {8, 4}, .learning_rates = {0.001, 0.01}};
    experiment.seeds = 2;
  }

  SweepOutcome sweep(const std::string& name, Shard shard = {}, Index stop_after = -1) {
    Stopper stopper(stop_after);
    SweepOutcome outcome =
        run_sweep(experiment, folder / name, shard, false, stopper.control, stopper);
    steps_taken = stopper.steps;
    return outcome;
  }

  std::map<std::string, std::vector<double>> losses_in(const std::string& name) const {
    std::map<std::string, std::vector<double>> losses;
    for (const RunRecord& run : open_runs(folder / name))
      losses[run.folder.filename()] = losses_of(run);
    return losses;
  }

  Experiment experiment = small_experiment("mlp", {"fp32", "bf16"});
  TempFolder folder;
  Index steps_taken = 0;
};

TEST_F(Sweeps, TwoShardsGiveWhatOneRunGives) {
  EXPECT_TRUE(sweep("whole").is_done);
  EXPECT_EQ(sweep("shared", {2, 2}).runs.size(), 8U);
  EXPECT_TRUE(sweep("shared", {1, 2}).is_done);
  EXPECT_EQ(losses_in("whole").size(), 16U);
  EXPECT_EQ(losses_in("shared"), losses_in("whole"));
  EXPECT_NE(losses_in("whole").at("fp32_seed0_batch4_lr0.01"),
            losses_in("whole").at("fp32_seed1_batch4_lr0.01"));
}

TEST_F(Sweeps, ShardsInProcessesOfTheirOwnFillOneFolderAtOnce) {
  sweep("whole");
  const ProcessResult outcome =
      shell(folder.path(), "for k in 0 1 2; do " + command_for("sweep", experiment) +
                               " --shard $k/3 --out shared & done; wait");
  EXPECT_THAT(outcome.err, Not(HasSubstr("another")));
  EXPECT_EQ(losses_in("shared"), losses_in("whole"));
}

TEST_F(Sweeps, EveryCellBelongsToExactlyOneShard) {
  const std::vector<Cell> cells = cells_of(experiment);
  for (Index count = 1; count <= 20; ++count) {
    std::vector<int> takers(cells.size());
    for (Index number = 1; number <= count; ++number) {
      const std::vector<bool> taken = Shard{number, count}.takes(cells);
      for (std::size_t cell = 0; cell < cells.size(); ++cell) takers[cell] += taken[cell] ? 1 : 0;
    }
    EXPECT_THAT(takers, ::testing::Each(1)) << count;
  }
}

TEST_F(Sweeps, AStoppedOneTrainsOnlyWhatIsLeft) {
  sweep("whole");
  EXPECT_FALSE(sweep("cut", {}, 29).is_done);
  EXPECT_TRUE(sweep("cut").is_done);
  EXPECT_EQ(steps_taken, 16 * 6 - 29);
  EXPECT_EQ(losses_in("cut"), losses_in("whole"));
}

TEST_F(Sweeps, EqualImagesGiveALargerBatchFewerSteps) {
  experiment.grid = {.batches = {4, 16}, .equal = Equal::Both};
  std::map<std::string, Index> steps;
  for (const Cell& cell : cells_of(experiment)) steps[cell.name] = cell.settings.steps;
  EXPECT_EQ(steps.at("fp32_seed0_batch4_images"), 12);
  EXPECT_EQ(steps.at("fp32_seed0_batch16_images"), 3);
  EXPECT_EQ(steps.at("fp32_seed0_batch16_steps"), 6);
}

TEST_F(Sweeps, ACellThatDoesNotFitIsMarkedAndTheRestGoOn) {
  experiment.grid = {.batches = {8, 4000}};
  experiment.settings.memory_limit = 2 << 20;
  experiment.settings.cpu_bf16 = CpuBf16::Emulated;
  EXPECT_TRUE(sweep("s").is_done);
  const Results results = open_results(folder / "s");
  const SweepTable table(results.sweep.value_or(Sweep{}), results.runs, std::nullopt, std::nullopt);
  EXPECT_THAT(table.as_text(Measure::Quality).at(1),
              ElementsAre("FP32 (measured)", Not(""), "does not fit"));
  EXPECT_THAT(table.as_text(Measure::Speed).at(2).at(0), HasSubstr("emulated"));
  EXPECT_EQ(table.metric(table.rows().at(0).points.at(0), Measure::Loss).count, 2);
  EXPECT_THAT(table.rows().at(0).points.at(1).skip_reason, HasSubstr("the limit is 2"));
}

TEST_F(Sweeps, BadOnesAreRefusedBeforeAnythingIsWritten) {
  sweep("taken", {1, 8});
  train(small_experiment("mlp", {"fp32"}), folder / "plain");
  experiment.settings.steps = 7;
  EXPECT_THAT(refusal_of([&] { sweep("taken"); }), HasSubstr("another sweep"));
  EXPECT_THAT(refusal_of([&] { sweep("plain"); }), HasSubstr("other runs"));
  experiment.settings.model = "vgg";
  EXPECT_THAT(refusal_of([&] { sweep("new"); }), HasSubstr("vgg"));
  experiment.grid.widths = {8, 0};
  EXPECT_THAT(refusal_of([&] { sweep("new"); }), HasSubstr("positive"));
  experiment.grid.widths.resize(500);
  std::iota(experiment.grid.widths.begin(), experiment.grid.widths.end(), 1);
  EXPECT_THAT(refusal_of([&] { sweep("new"); }), HasSubstr("over 2000 cells"));
  EXPECT_FALSE(fs::exists(folder / "new"));
}

TEST_F(Sweeps, ItsTimeIsSaidFirstAndADryRunWritesNothing) {
  const ProcessResult outcome =
      shell(folder.path(), command_for("sweep", experiment) + " --dry-run");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("16 cells"), HasSubstr("(estimated)")));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Sweeps, AReportsCommandsRepeatItsRuns) {
  experiment.settings.optimizer = OptimizerKind::Sgd;
  experiment.settings.momentum = 0.5;
  experiment.settings.seed = 3;
  train(experiment, folder / "first");
  Recipe own = find_recipe("bf16-pure");
  own.name = "own";
  own.title = "it's $(own)";
  experiment.precisions.clear();
  experiment.add(own);
  experiment.settings.batch = 5;
  train(experiment, folder / "first");
  write_file(folder / "again.sh", commands_for(open_runs(folder / "first")) + "\n");
  EXPECT_EQ(shell(folder.path(), "sh -e again.sh").err, "");
  std::multiset<std::vector<double>> first;
  std::multiset<std::vector<double>> again;
  for (const auto& entry : losses_in("first")) first.insert(entry.second);
  for (const auto& entry : fs::directory_iterator(folder / "mantissa-runs")) {
    for (const RunRecord& run : open_runs(entry.path())) again.insert(losses_of(run));
  }
  EXPECT_EQ(first.size(), 6U);
  EXPECT_EQ(again, first);
}

}  // namespace

}  // namespace mantissa::test
