// The parts of a training recipe, with the loss scaler and with each other.
#include "core/planner/planner.hpp"
#include "core/runs/settings_table.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

Experiment recipe_experiment(const std::string& model, const std::string& precision) {
  Experiment experiment = small_experiment(model, {precision});
  if (model == "gpt") experiment.settings.data = generated_text_name;
  if (model == "gpt") experiment.settings.context = 12;
  return experiment;
}

/// How far one step moves all the trained weights.
double length_of_step(const Experiment& experiment) {
  SmallRun run(experiment);
  const auto before = run.weights();
  run.step();
  const auto after = run.weights();
  double squares = 0;
  for (std::size_t parameter = 0; parameter < before.size(); ++parameter) {
    for (std::size_t place = 0;
         place < before[parameter].size() && run.parameters()[parameter].is_weight(); ++place)
      squares += std::pow(after[parameter][place] - before[parameter][place], 2);
  }
  return std::sqrt(squares);
}

TEST(TrainingRecipe, TheScheduleWarmsUpAndThenFalls) {
  const RateSchedule cosine{Schedule::Cosine, 4, 12};
  EXPECT_DOUBLE_EQ(cosine.share_at(0), 0.25);
  EXPECT_DOUBLE_EQ(cosine.share_at(4), 1);
  EXPECT_DOUBLE_EQ(cosine.share_at(6), (1 + std::sqrt(0.5)) / 2);
  EXPECT_DOUBLE_EQ((RateSchedule{Schedule::Linear, 4, 12}.share_at(6)), 0.75);
}

TEST(TrainingRecipe, ClippingComesAfterUnscalingAndAnOverflowStillSkipsTheStep) {
  Experiment experiment = recipe_experiment("mlp", "fp16");
  experiment.settings.optimizer = OptimizerKind::Sgd;
  experiment.settings.learning_rate = 1;
  experiment.settings.clip_norm = 0.01;
  experiment.settings.loss_scale = parse_loss_scale("1024");
  EXPECT_NEAR(length_of_step(experiment), 0.01, 1e-5);
  experiment.settings.loss_scale = parse_loss_scale("dynamic:2^30:100");
  experiment.settings.optimizer = OptimizerKind::AdamW;
  EXPECT_EQ(length_of_step(experiment), 0);
}

TEST(TrainingRecipe, AccumulatedBatchesEqualOneLargeBatch) {
  const TempFolder folder;
  Experiment experiment = recipe_experiment("gpt", "fp64");
  const std::vector<double> whole = losses_of(train(experiment, folder / "whole").at(0));
  experiment.settings.batch = 2;
  experiment.settings.accumulate = 4;
  EXPECT_THAT(losses_of(train(experiment, folder / "parts").at(0)),
              ::testing::Pointwise(::testing::DoubleNear(1e-10), whole));
}

TEST(TrainingRecipe, FrozenWeightsStayAndTakeNoOptimizerState) {
  Experiment experiment = recipe_experiment("vit", "bf16");
  experiment.settings.optimizer = OptimizerKind::AdamW;
  const Index all_bytes = SmallRun(experiment).setup.compiled.front().state.bytes;
  experiment.settings.freeze = "blocks.*.fc?.*, patches";
  SmallRun run(experiment);
  EXPECT_LT(run.setup.compiled.front().state.bytes, all_bytes);
  const auto before = run.weights();
  run.step();
  const auto after = run.weights();
  for (std::size_t index = 0; index < before.size(); ++index) {
    const std::string& name = run.parameters()[index].name;
    EXPECT_EQ(after[index] == before[index],
              name.starts_with("patches") || name.find(".fc") != std::string::npos)
        << name;
  }
  experiment.settings.freeze = "backbone.*";
  EXPECT_THAT(refusal_of([&] { plan_experiment(experiment, cpu()); }),
              HasSubstr("matches no parameter"));
}

TEST(TrainingRecipe, RecomputingChangesNoBit) {
  for (const std::string model :
       {"gpt", "cnn", "dcgan", every_layer_model, every_sequence_layer_model}) {
    Experiment experiment = recipe_experiment(model, "fp16");
    experiment.settings.loss_scale = parse_loss_scale("128");
    SmallRun kept(experiment);
    experiment.settings.recompute = Recompute::Blocks;
    SmallRun recomputed(experiment);
    for (int step = 0; step < 2; ++step)
      EXPECT_EQ(recomputed.step().main.loss, kept.step().main.loss) << model;
    EXPECT_TRUE(recomputed.weights() == kept.weights()) << model;
  }
}

TEST(TrainingRecipe, ThePlannerCountsWhatEachPartSaves) {
  for (const PlannedFramework framework : {PlannedFramework::Mantissa, PlannedFramework::PyTorch}) {
    const auto bytes_with = [&](const std::map<std::string, std::string>& changes) {
      Experiment experiment{
          {.model = "gpt", .depth = 12, .data = "generated-text", .batch = 256, .gpu = "a100-80"},
          {"bf16"}};
      for (const auto& [key, value] : changes)
        setting_named(key).parse(value, experiment.settings, key);
      return Planner(experiment, {.framework = framework}).plan().recipes.at(0).memory.total();
    };
    const Index plain = bytes_with({});
    EXPECT_LT(bytes_with({{"recompute", "blocks"}}), plain / 2);
    EXPECT_LT(bytes_with({{"batch", "64"}, {"accumulate", "4"}}), plain / 2);
    EXPECT_LT(bytes_with({{"freeze", "embedding,position,blocks"}}), plain / 2);
    EXPECT_GT(bytes_with({{"attention", "explicit"}}), plain);
  }
}

TEST(TrainingRecipe, EveryRunSeesTheSameFlipsAndCrops) {
  const TempFolder folder;
  Experiment experiment = small_experiment("mlp", {"fp64", "fp32"});
  const double plain = losses_of(train(experiment, folder / "plain").at(0)).at(0);
  for (const char* augment : {"flip", "crop"}) {
    experiment.settings.augment = augment;
    const std::vector<RunRecord> runs = train(experiment, folder / augment);
    EXPECT_GT(std::abs(losses_of(runs.at(0)).at(0) - plain), 1e-4);
    EXPECT_THAT(losses_of(runs.at(1)),
                ::testing::Pointwise(::testing::DoubleNear(1e-5), losses_of(runs.at(0))));
  }
}

}  // namespace
}  // namespace mantissa::test
