// Resuming after the data, the model's file or the initial weights have changed.
#include <fmt/core.h>

#include "core/experiments/auto_tune.hpp"
#include "core/experiments/comparison.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

std::string table_model(const std::string& activation) {
  return fmt::format(R"({{"takes": "tables", "width": 4, "layers": [
      {{"type": "linear", "out": "width"}}, "{}", {{"type": "linear", "out": "classes"}}]}})",
                     activation);
}

std::string table_rows() {
  std::string rows = "a,b,label\n";
  for (int row = 0; row < 60; ++row)
    rows += fmt::format("{},{},{}\n", row % 7, row % 11, row % 2 == 0 ? "yes" : "no");
  return rows;
}

/// Its files are in a folder whose name is in Latin-1, and so cannot stand in JSON as it is.
class ChangedInputs : public ::testing::Test {
 protected:
  ChangedInputs() {
    put_file(model, table_model("relu"));
    put_file(table, table_rows());
    experiment.settings = {.model = model, .data = table, .batch = 16, .steps = 6, .threads = 1};
    experiment.precisions = {"fp32"};
  }

  /// Its first cell has ended, and its second has not begun.
  void stop_sweep() {
    experiment.grid.learning_rates = {0.001, 0.01};
    Stopper never;
    run_sweep(experiment, out, {1, 2}, false, never.control, never);
    ASSERT_EQ(open_runs(out).size(), 1U);
  }

  /// In its first trial.
  void stop_tuning() {
    struct AtFirstNews final : Observer {
      void tuned(const Tuning& /*tuning*/) override { control.stop(); }
      Control control;
    } stopper;
    experiment.precisions = {"bf16-pure"};
    ASSERT_FALSE(auto_tune(experiment, {}, out, stopper.control, stopper).has_ended());
  }

  ProcessResult resume() const { return shell("/", "mantissa-cli resume '" + out.string() + "'"); }

  void expect_finishes_with_the_first_model(std::size_t least_runs) const {
    const ProcessResult outcome = resume();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GE(open_runs(out).size(), least_runs);
    for (const RunRecord& run : open_runs(out)) {
      EXPECT_TRUE(run.has_ended());
      EXPECT_EQ(run.settings.model_text, table_model("relu"));
    }
  }

  void expect_refused_for(const fs::path& file) const {
    const std::size_t runs = open_runs(out).size();
    const ProcessResult outcome = resume();
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(file.string() + " has changed"), HasSubstr("Put it")));
    EXPECT_EQ(open_runs(out).size(), runs);
  }

  /// Too few rows to lengthen an epoch.
  void expect_an_appended_row_is_refused() const {
    write_file(table, table_rows() + "1,2,yes\n");
    expect_refused_for(table);
    write_file(table, table_rows());
    EXPECT_EQ(resume().status, 0);
  }

  TempFolder folder;
  fs::path files = folder / "caf\xe9 100%";
  fs::path model = files / "model.json";
  fs::path table = files / "table.csv";
  fs::path out = files / "out";
  Experiment experiment;
};

TEST_F(ChangedInputs, ARunRefusesAnAppendedRow) {
  Stopper stopper(3);
  train_comparison(experiment, out, stopper.control, stopper);
  expect_an_appended_row_is_refused();
}

TEST_F(ChangedInputs, ASweepsNewCellsRefuseAnAppendedRow) {
  stop_sweep();
  expect_an_appended_row_is_refused();
}

TEST_F(ChangedInputs, ATuningRefusesAnAppendedRow) {
  stop_tuning();
  expect_an_appended_row_is_refused();
}

TEST_F(ChangedInputs, ASweepGoesOnWithItsSavedModel) {
  stop_sweep();
  write_file(model, table_model("tanh"));
  Stopper never;
  EXPECT_THAT(refusal_of([&] { run_sweep(experiment, out, {}, false, never.control, never); }),
              AllOf(HasSubstr("model.json has changed"), HasSubstr("mantissa-cli resume")));
  expect_finishes_with_the_first_model(2);
}

TEST_F(ChangedInputs, ASweepOfAnEarlierReleaseTakesTheModelFromItsRuns) {
  stop_sweep();
  write_experiment(out / "sweep.json", experiment);
  fs::remove(model);
  expect_finishes_with_the_first_model(2);
}

TEST_F(ChangedInputs, ALessonGoesOnWithItsSavedModel) {
  write_file(files / "own.json", R"({"title": "Own", "question": "Why?", "conclusion": [],
      "experiment": {"settings": {"model": "model.json", "data": "table.csv", "batch": 8,
                                  "steps": 6, "threads": 1}, "precisions": ["fp32"], "seeds": 2}})");
  Stopper stopper(3);
  run_lesson(read_lesson(files / "own.json"), out, stopper.control, stopper);
  ASSERT_EQ(open_runs(out).size(), 1U);
  write_file(model, table_model("tanh"));
  expect_finishes_with_the_first_model(2);
}

TEST_F(ChangedInputs, ATuningGoesOnWithItsSavedModel) {
  stop_tuning();
  write_file(model, table_model("tanh"));
  expect_finishes_with_the_first_model(2);
}

TEST_F(ChangedInputs, OtherInitialWeightsAreRefusedWhereTheyWouldBeUsed) {
  experiment.seeds = 2;
  const std::vector<RunRecord> sources = train(experiment, folder / "sources");
  const fs::path weights = files / "start.safetensors";
  const auto start_from = [&](std::size_t source) {
    write_file(weights, read_file(sources.at(source).folder / weights_file));
  };
  start_from(0);
  experiment.settings.weights = weights;
  Stopper stopper(3);
  train_comparison(experiment, out, stopper.control, stopper);
  start_from(1);
  expect_refused_for(weights);
  EXPECT_TRUE(open_runs(out).at(0).has_ended());
  EXPECT_TRUE(open_runs(out).at(1).steps.empty());

  fs::remove_all(out);
  experiment.seeds = 1;
  stop_sweep();
  start_from(0);
  expect_refused_for(weights);
  start_from(1);
  EXPECT_EQ(resume().status, 0);
}

}  // namespace
}  // namespace mantissa::test
