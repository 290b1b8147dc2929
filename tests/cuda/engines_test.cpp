// Real cuDNN plans for three generations of card, and the keeping of choices among them.
#include "core/base/files.hpp"
#include "core/model/catalogue.hpp"
#include "core/plan/planner.hpp"
#include "core/step/trainer.hpp"
#include "core/train/setup.hpp"
#include "tests/cuda/stand_in_cards.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

std::string wanted_notes(Format format, const DeviceInfo& card) {
  if (!card.is_native(format)) return "emulated in FP32";
  return format == Format::FP32 ? "" : "tensor cores";
}

class Plans : public ::testing::TestWithParam<StandInCard> {};

std::string architecture(const ::testing::TestParamInfo<StandInCard>& entry) {
  return std::array{"", "sm75", "sm86", "sm90"}.at(entry.param);
}

INSTANTIATE_TEST_SUITE_P(Cudnn, Plans, ::testing::Values(Turing, Ampere, Hopper), architecture);

// The stand-in loses the card if any plan that is tried is not deterministic, or sums in 16 bits.
TEST_P(Plans, EveryConvolutionOfEveryModelAndRecipeGetsAnEngineThatSuitsIt) {
  const StandInCards cards("plan-only");
  const TempFolder cache;
  const ScopedVariable fresh("XDG_CACHE_HOME", cache.path());
  const auto card = StandInCards::open(GetParam());
  EXPECT_EQ(card->info().is_native(Format::BF16), GetParam() != Turing);
  EXPECT_EQ(card->info().is_native(Format::TF32), GetParam() != Turing);
  Index convolutions = 0;
  for (const ModelEntry& model : all_models()) {
    Experiment experiment{{.model = std::string(model.name)}, {}};
    if (model.takes != Takes::Tables) experiment.settings.data = "shapes";
    for (const Preset& preset : all_presets()) experiment.precisions.push_back(preset.recipe.name);
    for (const RunPlan& plan : plan_experiment(experiment, *card).plans) {
      // FP8 values are multiplied as the wider type that holds them.
      const Format format =
          is_fp8(plan.recipe.operands) ? plan.recipe.activations : plan.recipe.operands;
      for (const EngineChoice& choice : Trainer(plan, *card, 0).engines()) {
        if (!choice.engine.starts_with("cuDNN")) continue;
        ++convolutions;
        if (format == Format::FP64) continue;  // Tensor cores or not, its arithmetic is the same.
        EXPECT_EQ(choice.notes, wanted_notes(format, card->info()))
            << model.name << " " << plan.recipe.name << " " << choice.op << " " << choice.engine;
      }
    }
  }
  EXPECT_GE(convolutions, 200);
}

TEST(CardPlans, ThoseForTheCataloguesCardAreWithinAPercentOfThoseOnIt) {
  const StandInCards cards;
  for (const auto& [card, name] : {std::pair(Hopper, "h100"), std::pair(Turing, "t4")}) {
    for (const char* model : {"resnet50", "efficientnet_b0"}) {
      Experiment experiment{
          {.model = model, .resolution = 224, .device = "cuda:" + std::to_string(card)}};
      const Plan real = Planner(experiment, {}).plan();
      experiment.settings.gpu = name;
      const Plan described = Planner(experiment, {}).plan();
      for (std::size_t recipe = 0; recipe < real.recipes.size(); ++recipe) {
        const auto bytes = [&](const Plan& plan) {
          return static_cast<double>(plan.recipes[recipe].memory.total());
        };
        EXPECT_NEAR(bytes(described) / bytes(real), 1, 0.01) << model << " " << name;
      }
    }
  }
}

TEST_P(Plans, ALargeLayerGetsAnEngineAndNotTheNaiveOne) {
  const StandInCards cards("plan-only");
  const auto card = StandInCards::open(GetParam());
  const TempFolder cache;
  const ScopedVariable fresh("XDG_CACHE_HOME", cache.path());
  for (const Settings& settings :
       {Settings{.model = "cnn", .width = 128, .data = "shapes", .resolution = 128, .batch = 120},
        Settings{.model = "dcgan", .width = 128, .data = "shapes", .resolution = 64, .batch = 512},
        Settings{.model = "resnet50", .data = "shapes", .resolution = 224, .batch = 64},
        Settings{
            .model = "dcgan", .width = 128, .data = "shapes", .resolution = 16, .batch = 16384}}) {
    for (const RunPlan& plan : plan_experiment({settings, {"fp32", "tf32", "bf16"}}, *card).plans) {
      const std::vector<EngineChoice> engines = Trainer(plan, *card, 0).engines();
      EXPECT_GE(engines.size(), 11U);
      for (const EngineChoice& choice : engines) {
        EXPECT_NE(choice.engine, "cuDNN eng0")
            << settings.model << " " << plan.recipe.name << " " << choice.op;
      }
    }
  }
}

TEST(EngineChoices, AreReusedByLaterProcessesAndSurviveDamage) {
  const StandInCards cards;
  const TempFolder folder;
  const ScopedVariable cache("XDG_CACHE_HOME", folder.path());
  const auto record = [&] {
    fs::remove_all(folder / "out");
    const Outcome outcome = shell(folder.path(),
                                  "mantissa-cli run --device cuda --model tiny --batch 8 --steps 2 "
                                  "--eval-images 0 --precision fp16 --out out");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_file(folder / "out/fp16/run.json");
  };
  EXPECT_THAT(record(), HasSubstr("cuBLASLt algo1_"));

  // A slower engine that is on record is taken, so the choice was not timed again.
  const fs::path choices = *fs::directory_iterator(folder / "mantissa/engines");
  ASSERT_EQ(shell(folder.path(), "sed -i s/algo1_/algo2_/ '" + choices.string() + "'").status, 0);
  EXPECT_THAT(record(), AllOf(HasSubstr("cuBLASLt algo2_"), Not(HasSubstr("cuBLASLt algo1_"))));

  // One that a recipe forbids is not.
  ASSERT_EQ(shell(folder.path(), "sed -i s/algo2_/algo0_/ '" + choices.string() + "'").status, 0);
  EXPECT_THAT(record(), AllOf(HasSubstr("cuBLASLt algo1_"), Not(HasSubstr("cuBLASLt algo0_"))));
  write_file(choices, std::string("\0\t\xff\n\t\t", 6));
  EXPECT_THAT(record(), HasSubstr("cuBLASLt algo1_"));
}

}  // namespace
}  // namespace mantissa::test
