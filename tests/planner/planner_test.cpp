// The planner: what fits, PyTorch's memory, the speed estimate and the catalogue of GPUs.
#include "core/planner/planner.hpp"

#include <nlohmann/json.hpp>

#include "core/experiments/auto_tune.hpp"
#include "core/numeric/random.hpp"
#include "core/planner/largest_batch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

CapacityPlan plan_on(const std::string& gpu, const std::string& model, Index resolution,
                     Index batch, std::vector<std::string> precisions,
                     PlannedFramework framework = PlannedFramework::PyTorch) {
  const Settings settings{.model = model, .resolution = resolution, .batch = batch, .gpu = gpu};
  return Planner({settings, std::move(precisions)},
                 {.framework = framework, .channels = 3, .classes = 1000})
      .plan();
}

SpeedEstimate speed_of(const CapacityPlan& plan, std::size_t recipe) {
  return plan.recipes.at(recipe).speed.value_or(SpeedEstimate{});
}

TEST(LargestBatch, FitsWhereOneMoreDoesNotOnSeededRaggedLines) {
  for (Index trial = 0; trial < 300; ++trial) {
    const RandomStream random(0, Draw::Shapes, trial);
    const Index fixed = random.below(0, 1'000'000);
    const Index each = 1 + random.below(1, 1000);
    const Index room = random.below(2, 3'000'000);
    Index plans = 0;
    const auto bytes_at = [&](Index batch) {
      ++plans;
      if (batch > 100'000) throw InputError("too large");
      return std::max(fixed, batch * each + random.below(batch + 3, 5 * each));
    };
    const Index batch = largest_batch(bytes_at, room, 1'000'000);
    EXPECT_LT(plans, 60);
    EXPECT_TRUE(batch == 0 || bytes_at(batch) <= room) << trial;
    EXPECT_TRUE(batch == 100'000 || bytes_at(batch + 1) > room) << trial;
  }
}

TEST(Planner, ItsLargestBatchTrainsAndOneMoreIsRefused) {
  const TempFolder folder;
  for (const std::string model : {"cnn", "dcgan", every_layer_model}) {
    const std::string options = " --data shapes --precision fp16 --width 8 --json --model " + model;
    const auto plan = nlohmann::json::parse(
        shell(folder.path(), "mantissa-cli plan --memory 4MiB" + options).out)[0];
    const Index batch = plan["max_batch"];
    const std::string run =
        "mantissa-cli run --steps 1 --eval-images 0 --memory-limit 4MiB" + options + " --batch ";
    const ProcessResult refused =
        shell(folder.path(), run + std::to_string(batch + 1) + " --out refused");
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("A batch of " + std::to_string(batch) + " fits"));
    EXPECT_FALSE(fs::exists(folder / "refused"));
    EXPECT_EQ(shell(folder.path(), run + std::to_string(batch)).status, 0);
    EXPECT_LT(plan["recommended_batch"], batch);
    EXPECT_EQ(plan["bytes"],
              nlohmann::json::parse(
                  shell(folder.path(), "mantissa-cli run --steps 1 --eval-images 0" + options)
                      .out)[0]["planned_bytes"]);
  }
}

// The bytes are PyTorch 2.10's, from tests/peer/pytorch_memory.py.
TEST(Planner, EstimatesPyTorchsMemoryAndNeedsLessItself) {
  using Case = std::tuple<const char*, Index, Index, const char*, double>;
  for (const auto& [model, resolution, batch, recipe, bytes] :
       {Case{"cnn", 64, 64, "fp32", 178301516}, Case{"resnet18", 224, 64, "fp16", 973761952},
        Case{"resnet50", 512, 16, "fp32", 7563063732},
        Case{"efficientnet_b3", 300, 32, "fp16", 5228081048}}) {
    const auto total = [&, name = model, side = resolution, size = batch,
                        precision = recipe](PlannedFramework framework) {
      return static_cast<double>(
          plan_on("v100", name, side, size, {precision}, framework).recipes[0].memory.total());
    };
    EXPECT_NEAR(total(PlannedFramework::PyTorch) / bytes, 1, 0.05) << model;
    EXPECT_LT(total(PlannedFramework::Mantissa), 0.9 * bytes) << model;
  }
}

TEST(Planner, RefusesAbsurdSizes) {
  for (const auto framework : {PlannedFramework::Mantissa, PlannedFramework::PyTorch}) {
    EXPECT_THAT(
        refusal_of([&] { plan_on("h100", "resnet50", 8192, 100'000'000, {"fp64"}, framework); }),
        HasSubstr("more than any memory"));
    EXPECT_EQ(plan_on("t4", "resnet50", 8192, 1, {"fp64"}, framework).recipes[0].max_batch, 0);
  }
  EXPECT_THAT(refusal_of([] { plan_on("h100", "cnn", 32, Index{1} << 62, {"fp32"}); }),
              HasSubstr("batch cannot be"));
}

TEST(Planner, CountsALayersArithmetic) {
  const LayerCost stem = plan_on("v100", "resnet18", 224, 2, {"fp16"}).layers.front();
  EXPECT_EQ(stem.flops, 2.0 * 7 * 7 * 3 * 64 * 112 * 112);
  EXPECT_EQ(stem.parameters, 7 * 7 * 3 * 64);
  EXPECT_EQ(stem.output_bytes, 2 * 2 * 64 * 112 * 112);
}

TEST(SpeedEstimate, ExplainsWhatAFormatDoesOnAGpu) {
  const auto gain = [](const std::string& gpu, const std::string& model,
                       const std::string& recipe) {
    const CapacityPlan plan = plan_on(gpu, model, 224, 64, {"fp32", recipe});
    return speed_of(plan, 1).central() / speed_of(plan, 0).central();
  };
  EXPECT_LT(gain("gtx-1080-ti", "resnet50", "fp16"), 1.4);
  EXPECT_LT(gain("p100", "resnet50", "fp16"), 1.4);
  EXPECT_GT(gain("v100", "resnet50", "fp16"), 1.8);
  EXPECT_LT(gain("rtx-3090", "resnet50", "fp64"), 0.05);
  EXPECT_GT(gain("a100-40", "resnet50", "fp64"), 0.4);
  EXPECT_EQ(gain("v100", "resnet50", "tf32"), 1);
  EXPECT_NEAR(gain("rtx-3090", "tiny", "fp64"), 1, 0.02);
  EXPECT_THAT(explain_speed(speed_of(plan_on("p100", "resnet50", 224, 64, {"fp16"}), 0),
                            find_recipe("fp16"), find_gpu("p100")),
              HasSubstr("no tensor cores for FP16"));
}

TEST(SpeedEstimate, StandsInForEmulatedSpeedInFindingsAndAutoTune) {
  const TempFolder folder;
  Experiment experiment = small_experiment("tiny", {"fp16", "bf16"});
  EXPECT_TRUE(train(experiment, folder / "plain")[0].summary.findings.empty());
  experiment.settings.gpu = "v100";
  const std::vector<Finding> findings = train(experiment, folder / "named")[0].summary.findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kind, FindingKind::OverheadBound);
  EXPECT_THAT(findings[0].text, HasSubstr("estimate for eager PyTorch on Tesla V100"));

  Control control;
  Observer observer;
  const Tuning tuning =
      auto_tune(experiment, {Goal::Speed, 50}, folder / "tuned", control, observer);
  ASSERT_EQ(tuning.trials.size(), 2U);  // The GPU has no BF16.
  EXPECT_LT(tuning.trials[1].images_per_second, tuning.trials[0].images_per_second);
  EXPECT_THAT(tuning.conclusion, AllOf(HasSubstr("Keep FP32"), HasSubstr("estimated")));
}

TEST(GpuModule, TheUsersFileIsReadAsASpreadsheetSavesItAndIsAddedTo) {
  const TempFolder folder;
  const ScopedVariable config("XDG_CONFIG_HOME", folder.path());
  fs::create_directories(folder / "mantissa");
  const std::string text =
      "Name;card;fp32_tflops;memory_gib;bandwidth_gb_s;price\r\n"
      "Mine;\"M\xfcller's \"\"big\"\"; GPU\";9,5;12;360;300\r\n;;;;;\r\nt4;;8;15;320";
  write_file(user_gpus_file(), text);
  EXPECT_EQ(find_gpu("MINE").title, "Müller's \"big\"; GPU");
  EXPECT_EQ(find_gpu("mine").fp32_tflops, 9.5);
  EXPECT_EQ(find_gpu("t4").memory_gib, 15);

  add_gpu({"new", "New; one", 8, 200, 0, 5.5});
  EXPECT_EQ(find_gpu("new").title, "New; one");
  EXPECT_THAT(read_file(user_gpus_file()), HasSubstr(";360;300"));
  EXPECT_THAT(refusal_of([] {
                add_gpu({"b", "B", 8, 200, 1, 5});
              }),
              HasSubstr("no column fp64_tflops"));
  write_file(user_gpus_file(), text + "\nbad;;nan;1;1");
  EXPECT_THAT(refusal_of([] { find_gpu("v100"); }),
              HasSubstr("row 5 has \"nan\" as its fp32_tflops"));
}

}  // namespace
}  // namespace mantissa::test
