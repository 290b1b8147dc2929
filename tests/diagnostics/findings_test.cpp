// Small forms of the known failures: each gets its finding, and its fix gets none.
#include "core/diagnostics/speed_findings.hpp"
#include "core/runs/verdict.hpp"
#include "tests/diagnostics/findings_fixture.hpp"

namespace mantissa::test {
namespace {

using enum FindingKind;

TEST_F(Findings, LostUpdates) {
  Experiment experiment = longer("mlp", "bf16-pure");
  experiment.settings.learning_rate = 1e-6;
  EXPECT_EQ(fixed(experiment, {LostUpdates}).fixes.size(), 2);
}

TEST_F(Findings, AdamsStateUnderflows) {
  const Finding finding = fixed(longer("mlp", "fp16-pure"), {OptimizerUnderflow});
  EXPECT_THAT(finding.text, HasSubstr("is itself zero in FP16"));
  EXPECT_EQ(finding.tensor, "1.weight");
  EXPECT_EQ(finding.op, "update");
}

TEST_F(Findings, GradientsUnderflowInADeepNet) {
  Experiment experiment = longer("mlp", "fp16");
  experiment.settings.depth = 20;
  experiment.settings.steps = 20;
  experiment.settings.loss_scale = LossScale{};
  const Finding finding = fixed(experiment, {GradientUnderflow});
  EXPECT_EQ(finding.tensor, "1 (linear) gradient");
  EXPECT_EQ(finding.fixes.at(0).recipe, find_recipe("fp16"));
}

TEST_F(Findings, Fp8NeedsScaling) {
  Experiment experiment = longer("cnn", "fp8-unscaled");
  experiment.settings.batch = 512;
  experiment.settings.steps = 2;
  EXPECT_EQ(fixed(experiment, {GradientUnderflow}).fixes.at(0).recipe.name, "fp8");
}

TEST_F(Findings, ZerosFromACoarseForwardPassAreNoUnderflow) {
  Experiment experiment = longer("cnn", "mxfp4");
  experiment.settings.steps = 4;
  experiment.settings.probe_every = 1;
  const RunRecord run = trained(experiment);
  const LayerProbe& first = run.probes.at(0).layers.at(0);
  ASSERT_GT(first.flushed_energy, 0.25);
  ASSERT_GT(first.gradient_error, 0.4);
  EXPECT_THAT(warnings(run), Not(::testing::Contains(GradientUnderflow)));
  EXPECT_THAT(run.summary.diagnosis.note, Not(HasSubstr("underflow")));
}

TEST_F(Findings, AStaticScaleIsTooHigh) {
  Experiment experiment = longer("mlp", "fp16");
  experiment.settings.loss_scale = LossScale{ScaleMode::Static, 0x1p24};
  const Finding finding = fixed(experiment, {ScaleCollapse});
  EXPECT_THAT(finding.text, HasSubstr("70 of 70 updates were skipped"));
  EXPECT_EQ(finding.op, "loss");
}

TEST_F(Findings, AForwardOverflowNamesItsLayerAndNoScaleHelps) {
  Experiment experiment = longer("mlp", "fp16");
  edit_weights(experiment, "1.weight", [](double& weight) { weight *= 2e5; });
  const Finding finding = fixed(experiment, {ForwardOverflow, ScaleCollapse});
  EXPECT_EQ(finding.op, "1 (linear)");
  EXPECT_THAT(finding.text, HasSubstr("No loss scale can help"));
  const RunRecord run = trained(experiment);
  EXPECT_EQ(run.summary.status, Status::Diverged);
  EXPECT_EQ(run.steps.back().main.loss_scale, 1);
}

TEST_F(Findings, WeightsThatBreakLateStillGetTheirCause) {
  Experiment experiment = longer("mlp", "fp32");
  experiment.changes = {{60, Change::Kind::LearningRate, 1e30, std::nullopt}};
  const RunRecord run = trained(experiment);
  EXPECT_THAT(run.summary.reason, HasSubstr("A weight became"));
  EXPECT_GT(run.steps.size(), 60);
  ASSERT_THAT(warnings(run), ElementsAre(TrainingUnstable));
  const Finding& finding = run.summary.findings.front();
  EXPECT_THAT(finding.op, HasSubstr("linear"));
  EXPECT_EQ(finding.step, 62);
  EXPECT_TRUE(fixed_experiment(run, finding.fixes.at(0)).changes.empty());
}

TEST_F(Findings, CorruptStatisticsAreReportedThoughTheLossIsFine) {
  Experiment experiment = longer("cnn", "fp16");
  edit_weights(experiment, "5.running_var", [](double& variance) { variance = not_a_number; });
  const RunRecord run = trained(experiment);
  EXPECT_TRUE(std::isfinite(run.steps.back().main.loss));
  ASSERT_THAT(warnings(run), ElementsAre(CorruptStatistics));
  EXPECT_EQ(run.summary.findings[0].tensor, "5.running_var");
}

TEST_F(Findings, HealthyRunsGetNoWarning) {
  for (const char* model : {"tiny", "mlp", "cnn", "dcgan"}) {
    for (const char* recipe : {"fp32", "fp16", "fp16-master", "bf16", "fp8"}) {
      Experiment experiment = longer(model, recipe);
      experiment.settings.steps = 30;
      EXPECT_THAT(warnings(trained(experiment)), ElementsAre()) << model << " " << recipe;
    }
  }
  Experiment unscaled = longer("mlp", "fp16");
  unscaled.settings.loss_scale = LossScale{};
  for (const Experiment& experiment :
       {unscaled, longer("mlp", "bf16-pure"), longer("mlp", "fp8-unscaled")}) {
    EXPECT_THAT(warnings(trained(experiment)), ElementsAre()) << experiment.precisions[0];
  }
}

TEST(SpeedFindings, SayWhenNoPrecisionCanHelp) {
  RunRecord run = made_up_run("fp16", std::vector(30, 1.0));
  run.memory.ops.resize(20);
  run.summary.metrics.step_ms = 0.05;
  run.summary.metrics.data_wait_share = 0.1;
  EXPECT_TRUE(speed_findings(run, {}).empty());
  run.device.id = "cuda:0";
  EXPECT_THAT(speed_findings(run, {}).at(0).text, HasSubstr("Overhead sets its time"));
  run.summary.metrics.data_wait_share = 0.7;
  EXPECT_THAT(speed_findings(run, {}).at(0).text,
              AllOf(HasSubstr("no precision can help"), HasSubstr("cache")));
}

TEST(Verdict, NamesHarmsAndGainsButNoEmulatedSpeed) {
  const TempFolder folder;
  Experiment experiment = small_experiment("cnn", {"fp32", "bf16", "fp16-pure"});
  experiment.settings.cpu_bf16 = CpuBf16::Emulated;
  const std::vector<RunRecord> runs = train(experiment, folder.path());
  EXPECT_THAT(
      verdict_on(runs, compare_runs(runs)),
      AllOf(HasSubstr("% less memory."),
            HasSubstr("FP16 pure (O3) has an underflow in Adam's state, and diverged at step 1."),
            HasSubstr("one seed"), Not(HasSubstr("speed"))));
}

}  // namespace
}  // namespace mantissa::test
