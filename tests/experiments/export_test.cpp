// Exported code as text. tests/peer/snippets.py runs it in PyTorch and Keras.
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/snippet.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

using testing::Not;

std::string script_of(const Recipe& recipe, const std::string& model = "cnn") {
  return snippet_for(Framework::PyTorch, {{.model = model, .data = "shapes"}}, {&recipe, 1});
}

TEST(ExportedCode, EveryPresetIsAWholeScriptWithNoImportOfItsOwnParts) {
  for (const Preset& preset : all_presets()) {
    for (const char* model : {"cnn", "dcgan"}) {
      EXPECT_THAT(
          script_of(preset.recipe, model),
          AllOf(HasSubstr("def load_splits("), HasSubstr("PIXEL_MEAN = [0.5]\nPIXEL_STD = [0.5]"),
                HasSubstr("def make_model("), HasSubstr("def update("), HasSubstr("def evaluate("),
                testing::EndsWith("    main()\n"), Not(HasSubstr("from exported")),
                Not(HasSubstr("from streams"))))
          << preset.recipe.name;
    }
  }
}

TEST(ExportedCode, EachLevelUsesItsOwnMechanism) {
  const auto autocasts = HasSubstr("torch.autocast(self.device.type, dtype=torch.float16)");
  const auto scales = HasSubstr("init_scale=65536.0, growth_interval=2000");
  const auto has_masters = HasSubstr("master.grad = weight.grad.float()");
  const auto emulates = HasSubstr("emulate(model");
  EXPECT_THAT(script_of(find_recipe("o0")), AllOf(Not(autocasts), Not(scales), Not(emulates),
                                                  HasSubstr("cudnn.allow_tf32 = False")));
  EXPECT_THAT(script_of(find_recipe("o1")), AllOf(autocasts, scales, Not(has_masters)));
  EXPECT_THAT(script_of(find_recipe("o2")),
              AllOf(Not(autocasts), scales, has_masters, Not(emulates),
                    HasSubstr("store_in(model, weights=torch.float16, norm=torch.float32)")));
  EXPECT_THAT(script_of(find_recipe("o3")), AllOf(Not(scales), Not(has_masters), Not(emulates),
                                                  HasSubstr("model.to(device, torch.float16)")));
  EXPECT_THAT(script_of(find_recipe("fp8")), AllOf(emulates, HasSubstr("scaled_operands=True")));

  Recipe raised = find_recipe("o2");
  raised.layers = {{"4", Format::FP32}};
  EXPECT_THAT(script_of(raised),
              AllOf(has_masters, HasSubstr(R"(in_fp32=["4"])"),
                    HasSubstr(R"(compute_in(model, torch.float16, {"4": torch.float32}))")));
}

TEST(ExportedCode, AResidualBlockKeepsItsInputForTheSum) {
  EXPECT_THAT(
      script_of(find_recipe("fp32"), "resnet18"),
      AllOf(HasSubstr(R"("conv1", nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), std=)"),
            HasSubstr(R"(x1 = self.run["maxpool"](x))"),
            HasSubstr(R"(x = self.run["layer1.0.sum"](x, x1))")));
}

TEST(ExportedCode, ATablesScriptHasItsPreprocessingAndUsersTextStaysText) {
  const TempFolder folder;
  std::string table = "\"size\"\"\nimport evil\",colour,label\n,red,a\\b\n";
  for (int row = 0; row < 20; ++row) table += "3,red,a\\b\n3,\"it's \"\"blue\"\"\",c\n";
  write_file(folder / "my \"table\".csv", table);
  const ProcessResult result =
      shell(folder.path(),
            "mantissa-cli snippet --model mlp --batch 4 --data 'my \"table\".csv' --normalize 1:2");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr(R"(Number("size\"\nimport evil", column=0, mean=1, std=2, fill=3))"),
                    HasSubstr(R"(categories=["it's \"blue\"", "red"])"),
                    HasSubstr(R"(= ["a\\b", "c"])"), HasSubstr(R"(/my \"table\".csv",)"),
                    HasSubstr(R"(TRAINERS = {"fp32": TrainerFp32, "fp16": TrainerFp16, "bf16")"),
                    Not(HasSubstr("\nimport evil"))));
}

TEST(ExportedCode, AnyBytesBecomeOneLineOfPython) {
  EXPECT_EQ(python_string("Müller \"{x}\"\\\n\x1b"), R"("Müller \"{x}\"\\\n\u001b")");
  EXPECT_EQ(python_string("a\u00a0\u2028\x7f"), R"("a\xa0\u2028\x7f")");
  EXPECT_EQ(python_string("caf\xe9\""), R"py(os.fsdecode(b"caf\xe9\x22"))py");
}

TEST(ExportedCode, KerasGetsPyTorchsEpsilonAndNoTf32UnlessItIsAskedFor) {
  const auto keras = [](const char* recipe) {
    return snippet_for(Framework::Keras, {}, {&find_recipe(recipe), 1});
  };
  EXPECT_THAT(
      keras("fp32"),
      AllOf(HasSubstr("32 times larger"), HasSubstr("optimizer = PyTorchAdam(0.001"),
            HasSubstr("enable_tensor_float_32_execution(False)"), HasSubstr("\"highest\"")));
  EXPECT_THAT(keras("tf32"), HasSubstr("enable_tensor_float_32_execution(True)"));
}

}  // namespace
}  // namespace mantissa::test
