// Model files: formulas, names, mistakes, and the gradient through every kind of layer.
#include "core/base/files.hpp"
#include "core/base/formula.hpp"
#include "core/models/catalogue.hpp"
#include "core/runs/experiment_file.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

Model built(const std::string& text, Index resolution = 8) {
  return build_model(describe_model("mine.json", text), {{1, 3, resolution, resolution}, 10});
}

TEST(Formulas, FollowTheDefaultPrecedence) {
  using Case = std::pair<const char*, Index>;
  for (const auto& [formula, value] :
       {Case{"1 + 2 * 3", 7}, Case{"10 - 3 - 2", 5}, Case{"2^3^2", 512}, Case{"-2^2", -4},
        Case{"2^i * width", 24}, Case{"(7 * width + 5) / 10", 2}, Case{"-7 / 2", -4},
        Case{"-7 % 2", 1}, Case{"i == 3 and width != 3 or 1 < 2", 1},
        Case{"if(i >= 4, 1, max(2, min(5, 9)))", 5}, Case{"log2(1023)", 9},
        Case{"24 / 4 / 2", 3}}) {
    EXPECT_EQ(evaluate(formula, {{"i", 3}, {"width", 3}}), value) << formula;
  }
}

TEST(Formulas, NameTheirFaultAndNeverOverflow) {
  using Case = std::pair<std::string, const char*>;
  for (const auto& [formula, fault] :
       {Case{"1 / 0", "by zero"}, Case{"widht", "only width"}, Case{"2 *", "too early"},
        Case{"1.5", "from \".5\""}, Case{"2^31 * 2^31 * 2^31", "beyond"},
        Case{"99999^31", "beyond"}, Case{"sin(1)", "other than"}, Case{"log2(0)", "below 1"},
        Case{std::string(5000, '('), "characters"}}) {
    EXPECT_THAT(refusal_of([text = formula] { evaluate(text, {{"width", 3}}); }), HasSubstr(fault));
  }
}

// The counts are those that torchvision documents.
TEST(BuiltInModels, HaveTorchvisionsWeightsAndNames) {
  using Case = std::tuple<const char*, Index, const char*>;
  for (const auto& [name, count, tensor] :
       {Case{"resnet18", 11'689'512, "layer2.0.downsample.1.running_var"},
        Case{"resnet50", 25'557'032, "layer3.5.conv3.weight"},
        Case{"efficientnet_b0", 5'288'548, "features.1.0.block.1.fc2.bias"},
        Case{"efficientnet_b3", 12'233'232, "features.7.1.block.3.0.weight"}}) {
    const Model model = build_model(find_model(name), {{1, 3, 224, 224}, 1000});
    EXPECT_EQ(model.trained_values(), count);
    EXPECT_THAT(model.parameters, ::testing::Contains(::testing::Field(&Parameter::name, tensor)));
  }
}

TEST(BuiltInModels, RepeatGreyImagesForThreeChannels) {
  const TempFolder folder;
  write_idx_folder(folder.path(), 6, {4, 4});
  const Settings settings{.model = "resnet18", .data = folder.path(), .resolution = 4, .batch = 2};
  std::array<std::byte, 16> grey{};
  std::array<std::byte, 48> colour{};
  std::array<std::byte, 4> label{};
  const mantissa::Setup setup = plan_experiment({settings}, cpu());
  open_data(setup.data, 4)->read(Split::Train, 1, grey, label);
  open_examples(setup)->read(Split::Train, 1, colour, label);
  for (std::size_t i = 0; i < colour.size(); ++i) EXPECT_EQ(colour.at(i), grey.at(i / 3));
}

TEST(ModelFiles, AMistakeNamesTheLayerAndTheShapes) {
  using Case = std::pair<std::string, const char*>;
  for (
      const auto& [layers, fault] :
      {Case{
           R"({"type": "residual", "name": "r", "layers": [{"type": "conv", "out": 5, "kernel": 3}]})",
           "layer r (residual), whose input is 3×8×8, its layers give 5×6×6 and its shortcut gives "
           "3×8×8"},
       Case{R"({"type": "sequence", "layers": ["relu", {"type": "conv", "out": 4, "kernel": 9}]})",
            "layer 0.1 (conv), whose input is 3×8×8, its kernel of 9 is larger"},
       Case{R"({"type": "conv", "out": 4, "kernel": 1, "groups": 2})", "2 groups do not divide"},
       Case{R"({"type": "conv", "out": 4, "kernel": 1, "strid": 2})", "no key \"strid\""},
       Case{R"({"type": "conv", "out": 4, "kernel": [3, 3]})", "one whole number"},
       Case{R"({"type": "conv", "kernel": 1})", "needs \"out\""}, Case{R"("lstm")", "no such type"},
       Case{R"("flatten", "batch_norm")", "flattened"},
       Case{R"({"type": "linear", "out": 7})", "0 (linear), gives 7 where the loss takes 10"},
       Case{R"({"type": "linear", "name": "a", "out": 7}, {"type": "tanh", "name": "a"})",
            "same name"},
       Case{R"({"type": "relu", "name": "a b"})", "letters"}, Case{R"("relu")", "has weights"},
       Case{R"("again")", "uses itself"},
       Case{
           R"({"type": "repeat", "times": 3000, "layers": [{"type": "repeat", "times": 3000, "layers": []}]})",
           "unfolds"},
       Case{
           R"({"type": "repeat", "times": 9, "layers": [{"type": "conv_transpose", "out": 9, "kernel": 255, "stride": 255}]})",
           "more than any memory"},
       Case{std::string(9999, '['), "deep"}}) {
    const std::string text =
        R"({"blocks": {"again": {"type": "again"}}, "layers": [)" + layers + "]}";
    EXPECT_THAT(refusal_of([&] { built(text); }), AllOf(HasSubstr("mine.json"), HasSubstr(fault)));
  }
  EXPECT_THAT(refusal_of([] { built(R"({"format_version": 2, "wings": 1})"); }),
              HasSubstr("format version 2"));
}

// With SGD at rate 1, a step's change of the weights is its gradient.
TEST(ModelFiles, EveryParametersGradientAgreesWithFiniteDifferences) {
  Experiment experiment = small_experiment(every_layer_model, {"fp64"});
  experiment.settings.optimizer = OptimizerKind::Sgd;
  experiment.settings.learning_rate = 1;
  SmallRun run(experiment);
  const auto before = run.weights();
  run.step();
  const auto after = run.weights();
  constexpr double nudge = 1e-6;
  const auto loss_with = [&](std::size_t moved, double shift) {
    auto weights = before;
    weights[moved].back() += shift;
    for (std::size_t i = 0; i < weights.size(); ++i)
      run.train_state.write_parameter(i, run.items(i), weights[i]);
    return run.step().main.loss;
  };
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (!run.parameters()[i].is_trained()) continue;
    const double wanted = (loss_with(i, nudge) - loss_with(i, -nudge)) / (2 * nudge);
    EXPECT_NEAR(before[i].back() - after[i].back(), wanted, 2e-9) << run.parameters()[i].name;
  }
}

TEST(ModelFiles, BranchesMeetInAnyMixOfFormats) {
  const TempFolder folder;
  Experiment experiment = small_experiment(every_layer_model, {"fp32"});
  experiment.settings.probe_every = 3;
  Recipe mixed = find_recipe("bf16");
  mixed.name = "mixed";
  mixed.layers = {{"3.sum", Format::FP32},
                  {"3.0", Format::FP16},
                  {"4.4", parse_format("e6m9")},
                  {"4.6", Format::FP32}};
  experiment.add(mixed);
  const std::vector<RunRecord> runs = train(experiment, folder.path());
  EXPECT_THAT(losses_of(runs[1]),
              ::testing::Pointwise(::testing::DoubleNear(0.03), losses_of(runs[0])));
  EXPECT_NEAR(runs[1].steps[0].main.gradient_norm / runs[0].steps[0].main.gradient_norm, 1, 0.03);
}

TEST(ModelFiles, ARunReplaysAfterItsFileHasGone) {
  const TempFolder folder;
  fs::copy_file(every_layer_model, folder / "mine.json");
  const RunRecord first = train(small_experiment(folder / "mine.json", {"fp16"}), folder.path())[0];
  fs::remove(folder / "mine.json");
  EXPECT_EQ(losses_of(train(read_experiment(first.folder / "run.json"), folder.path())[0]),
            losses_of(first));
}

TEST(PretrainedWeights, AHeadOfAnotherSizeIsReplacedWithANote) {
  const TempFolder folder;
  write_idx_folder(folder / "three", 12, {16, 16, 3});
  Experiment experiment = small_experiment(every_layer_model, {"fp32"});
  SmallRun ten(experiment);
  ten.step();
  save_weights(ten.train_state, experiment.settings.weights = folder / "ten.safetensors");
  EXPECT_EQ(SmallRun(experiment).setup.weights_note, "");

  experiment.settings.data = folder / "three";
  SmallRun three(experiment);
  auto wanted = ten.weights();
  const auto fresh = three.weights();
  std::copy(fresh.end() - 2, fresh.end(), wanted.end() - 2);
  three.step();
  load_weights(three.train_state, experiment.settings.weights, 0);
  EXPECT_EQ(three.weights(), wanted);
  EXPECT_THAT(
      three.setup.weights_note,
      HasSubstr(
          "head, starts from random weights: the file has it for 10 classes, and the data has 3"));
}

TEST(BatchNorm, OneValueAChannelIsRefused) {
  const Settings settings{.model = "resnet18", .data = "shapes", .batch = 1};
  EXPECT_THAT(refusal_of([&] { plan_experiment({settings}, cpu()); }), HasSubstr("layer4.0.bn1"));
}

}  // namespace
}  // namespace mantissa::test
