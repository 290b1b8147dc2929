// Changing and forking runs while they train, and replaying them.
#include "core/base/files.hpp"
#include "core/experiments/comparison.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

using enum Command::Kind;

/// Sends each command when the first run has made that many steps.
class Hand final : public Observer {
 public:
  explicit Hand(std::multimap<Index, Command> commands) : commands_(std::move(commands)) {}

  std::vector<RunRecord> train(const Experiment& experiment, const fs::path& folder) {
    train_comparison(experiment, folder, control_, *this);
    return open_runs(folder);
  }

  void stepped(std::size_t run, const StepMetrics& metrics) override {
    for (const auto& [step, command] : commands_) {
      if (run == 0 && step == metrics.step) control_.send(command);
    }
  }
  void declined(const std::string& reason) override { refusal = reason; }

  std::string refusal;

 private:
  std::multimap<Index, Command> commands_;
  Control control_;
};

Experiment twelve_steps(const std::string& model, std::vector<std::string> precisions) {
  Experiment experiment = small_experiment(model, std::move(precisions));
  experiment.settings.steps = 12;
  return experiment;
}

TEST(LiveChanges, ActFromTheNextStepAndOnTheChosenRunsOnly) {
  const TempFolder folder;
  const Experiment experiment = twelve_steps("tiny", {"fp32", "fp16"});
  const std::vector<double> plain = losses_of(train(experiment, folder / "plain").front());
  const auto runs = Hand({{3, {LossScale, 1, 4}}, {7, {LearningRate, std::nullopt, 0.1}}})
                        .train(experiment, folder / "live");
  EXPECT_EQ(runs[0].steps[3].main.loss_scale, 1);
  EXPECT_GT(runs[1].steps[2].main.loss_scale, 4);
  EXPECT_EQ(runs[1].steps[3].main.loss_scale, 4);
  // A step's loss is from before its update.
  EXPECT_EQ(runs[0].steps[7].main.loss, plain[7]);
  EXPECT_NE(runs[0].steps[8].main.loss, plain[8]);
  EXPECT_EQ(runs[1].changes.at(1).step, 7);
}

TEST(LiveChanges, AForkIntoTheSameRecipeGoesOnExactlyAsItsParent) {
  const TempFolder folder;
  const auto runs = Hand({{5, {Fork, 0, 0, find_recipe("fp16-master")}}})
                        .train(twelve_steps("dcgan", {"fp16-master"}), folder.path());
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[1].forked_at(), 5);
  EXPECT_EQ(losses_of(runs[1]), losses_of(runs[0]));
}

TEST(LiveChanges, AForkWithNoLossScalerNeverInheritsAScale) {
  const TempFolder folder;
  const auto runs = Hand({{3, {LossScale, std::nullopt, 0x1p30}},
                          {5, {Fork, std::nullopt, 0, find_recipe("fp16-pure")}}})
                        .train(twelve_steps("tiny", {"fp32", "fp16", "bf16"}), folder.path());
  ASSERT_EQ(runs.size(), 6);
  for (const RunRecord& fork : std::span(runs).last(3))
    EXPECT_EQ(fork.steps.at(fork.forked_at()).main.loss_scale, 1);
}

TEST(LiveChanges, EveryRunReplaysToTheBit) {
  const TempFolder folder;
  Experiment experiment = twelve_steps("cnn", {"fp16"});
  experiment.settings.loss_scale = parse_loss_scale("128");
  Recipe own = find_recipe("bf16-pure");
  own.name = "own";
  own.rounding = Rounding::Stochastic;
  const auto runs = Hand({{2, {LearningRate, 0, 0.01}},
                          {4, {Fork, 0, 0, own}},
                          {4, {LossScale, 0, 2}},
                          {8, {Fork, 1, 0, find_recipe("fp16")}},
                          {9, {LearningRate, 2, 0.02}}})
                        .train(experiment, folder / "live");
  ASSERT_EQ(runs.size(), 3);
  EXPECT_NE(losses_of(runs[1]), losses_of(runs[0]));
  EXPECT_EQ(runs[2].changes.size(), 4);
  for (const RunRecord& run : runs) {
    const TempFolder again;
    const RunRecord replay = train(read_experiment(run.folder / "run.json"), again.path()).front();
    EXPECT_EQ(losses_of(replay), losses_of(run));
    EXPECT_EQ(read_file(replay.folder / "weights.safetensors"),
              read_file(run.folder / "weights.safetensors"));
  }
}

TEST(LiveChanges, AForkThatCannotBeMadeLeavesTheRunsTraining) {
  const TempFolder folder;
  Recipe wrong = find_recipe("bf16");
  wrong.layers = {{"absent"}};
  Hand hand({{2, {Fork, 0, 0, wrong}}});
  const auto runs = hand.train(twelve_steps("tiny", {"fp32"}), folder.path());
  EXPECT_THAT(hand.refusal, HasSubstr("no layer \"absent\""));
  ASSERT_EQ(runs.size(), 1);
  EXPECT_EQ(runs[0].summary.status, Status::Finished);
}

TEST(LiveChanges, AfterAFallTheScaleRecoversAsItsIntervalAllows) {
  const auto last_scale = [](const std::string& policy) {
    const TempFolder folder;
    Experiment experiment = small_experiment("tiny", {"fp16"});
    experiment.settings.steps = 450;
    experiment.settings.loss_scale = parse_loss_scale(policy);
    return Hand({{10, {LossScale, 0, 2}}})
        .train(experiment, folder.path())[0]
        .steps.back()
        .main.loss_scale;
  };
  EXPECT_EQ(last_scale("dynamic:1024:2000"), 2);
  EXPECT_EQ(last_scale("dynamic:1024:100"), 32);
}

}  // namespace
}  // namespace mantissa::test
