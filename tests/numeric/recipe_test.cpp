// Recipes beyond the presets: FP8, custom formats and formats for single layers.
#include "core/numeric/random.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

Experiment with_recipe(const std::string& model, const std::string& base,
                       const std::function<void(Recipe&)>& edit) {
  Experiment experiment = small_experiment(model, {});
  Recipe recipe = find_recipe(base);
  recipe.name = "own";
  edit(recipe);
  experiment.add(recipe);
  return experiment;
}

std::vector<double> losses(const Experiment& experiment) {
  const TempFolder folder;
  return losses_of(train(experiment, folder.path()).front());
}

TEST(Recipes, RaisingEveryLayerGivesFp32ToTheBit) {
  const Model model = model_of(small_experiment("cnn", {}).settings);
  const Experiment raised = with_recipe("cnn", "bf16-pure", [&](Recipe& recipe) {
    for (const Layer& layer : model.layers) recipe.layers.push_back({layer.key()});
  });
  EXPECT_EQ(losses(raised), losses(small_experiment("cnn", {"fp32"})));
}

TEST(Recipes, OneRaisedLayerKeepsItsWeightsInFp32AndTheOthersStayNarrow) {
  SmallRun run(with_recipe("mlp", "bf16-pure", [](Recipe& recipe) { recipe.layers = {{"3"}}; }));
  run.step();
  const auto weights = run.weights();
  for (std::size_t parameter = 0; parameter < weights.size(); ++parameter) {
    const bool is_narrow = std::all_of(weights[parameter].begin(), weights[parameter].end(),
                                       [](double w) { return round_to(Format::BF16, w) == w; });
    EXPECT_EQ(is_narrow, !run.parameters()[parameter].name.starts_with("3.")) << parameter;
  }
}

TEST(Recipes, WeightsInACustomFormatStayOnItsGrid) {
  const Format format = parse_format("e4m5");
  for (const Rounding rounding : {Rounding::Nearest, Rounding::Stochastic}) {
    SmallRun run(with_recipe("tiny", "fp32", [&](Recipe& recipe) {
      recipe.weights = format;
      recipe.rounding = rounding;
    }));
    const auto before = run.weights();
    run.step();
    EXPECT_NE(run.weights(), before);
    for (const auto& values : run.weights()) {
      for (const double weight : values) ASSERT_EQ(round_to(format, weight), weight);
    }
  }
}

TEST(Recipes, EachMantissaBitBringsTheLossCloserToFp32s) {
  const std::vector<double> wanted = losses(small_experiment("tiny", {"fp32"}));
  double earlier = 1;
  for (const char* name : {"e6m2", "e6m8", "e6m15"}) {
    const std::vector<double> got = losses(with_recipe("tiny", "fp32", [&](Recipe& recipe) {
      recipe.compute_format = recipe.gradient_compute_format = recipe.activations =
          parse_format(name);
    }));
    double gap = 0;  // Over all steps, since one alone may be close by chance.
    for (std::size_t step = 0; step < wanted.size(); ++step)
      gap += std::abs(got.at(step) / wanted[step] - 1);
    EXPECT_GT(gap, 0);
    EXPECT_LT(gap, earlier / 4) << name;
    earlier = gap;
  }
}

TEST(Recipes, AnyMixOfFormatsTrainsNearFp32) {
  const std::array formats{Format::FP32, Format::TF32,         Format::FP16,
                           Format::BF16, parse_format("e6m9"), parse_format("e7m14")};
  for (Index trial = 0; trial < 24; ++trial) {
    const std::string model = trial % 2 == 0 ? "cnn" : "dcgan";
    const RandomStream random(0, Draw::Shapes, trial);
    Index draws = 0;
    const auto any = [&] { return formats.at(random.below(draws++, formats.size())); };
    SmallRun mixed(with_recipe(model, "fp32", [&](Recipe& recipe) {
      for (Format* field : {&recipe.weights, &recipe.compute_format,
                            &recipe.gradient_compute_format, &recipe.activations})
        *field = any();
      recipe.scaled_operands = trial % 3 == 0;
      recipe.layers = {{model == "cnn" ? "4" : "generator.3", any()}};
    }));
    const UpdateMetrics wanted = SmallRun(small_experiment(model, {"fp32"})).step().main;
    const UpdateMetrics got = mixed.step().main;
    EXPECT_NEAR(got.loss / wanted.loss, 1, 0.02) << trial;
    EXPECT_NEAR(got.gradient_norm / wanted.gradient_norm, 1, 0.1) << trial;
  }
}

TEST(Recipes, ThoseThatCannotTrainAreRefusedWithTheRemedy) {
  const auto refusal = [](const std::function<void(Recipe&)>& edit) {
    return refusal_of([&] { plan_experiment(with_recipe("cnn", "fp16", edit), cpu()); });
  };
  EXPECT_THAT(refusal([](Recipe& r) { r.weights = Format::FP64; }), HasSubstr("FP64 does not mix"));
  EXPECT_THAT(refusal([](Recipe& r) { r.norm = Format::E4M3; }), HasSubstr("batch norm takes"));
  EXPECT_THAT(refusal([](Recipe& r) { r.layers = {{"conv1"}}; }),
              HasSubstr("Its layers are 0, 1, 3"));
  EXPECT_THAT(refusal([](Recipe& r) { r.loss_scale.growth_interval = 0; }),
              HasSubstr("growth interval"));
}

}  // namespace
}  // namespace mantissa::test
