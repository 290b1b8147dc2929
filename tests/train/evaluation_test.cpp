// Runs are evaluated at the same steps, and their test loss is the training loss on other examples.
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

std::vector<Index> evaluated_steps(const RunRecord& run) {
  std::vector<Index> steps;
  steps.reserve(run.summary.progress.size());
  for (const Quality& quality : run.summary.progress) steps.push_back(quality.step);
  return steps;
}

TEST(Evaluations, FallOnTheSameStepsForAllRunsAndEndWithTheTablesValue) {
  const TempFolder folder;
  Experiment experiment = small_experiment("mlp", {"fp32", "fp16", "bf16"});
  experiment.settings.batch = 64;
  experiment.settings.steps = 200;
  experiment.settings.eval_images = 700;
  const std::vector<RunRecord> runs = train(experiment, folder.path());
  for (const RunRecord& run : runs) {
    EXPECT_THAT(evaluated_steps(run), ElementsAre(50, 100, 150, 200));
    EXPECT_EQ(run.summary.progress.back().examples, 700);
    EXPECT_EQ(run.summary.progress.back().accuracy, run.summary.quality.accuracy);
  }
}

TEST(Evaluations, GiveATestLossNearTheTrainingLossOfAModelThatCannotOverfit) {
  const TempFolder folder;
  Experiment experiment = small_experiment("mlp", {"fp32"});
  experiment.settings.batch = 512;
  experiment.settings.eval_images = 512;
  experiment.settings.label_smoothing = 0.1;
  const RunSummary summary = train(experiment, folder.path()).at(0).summary;
  EXPECT_NEAR(summary.quality.test_loss, summary.metrics.final_loss, 0.03);
}

}  // namespace
}  // namespace mantissa::test
