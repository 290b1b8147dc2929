// Replays tell a fault of precision from one of training, and a finding claims only what they show.
#include <fmt/core.h>

#include "core/experiments/comparison.hpp"
#include "core/numeric/random.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/diagnostics/findings_fixture.hpp"

namespace mantissa::test {
namespace {

using enum FindingKind;
using ::testing::Contains;
using ::testing::IsEmpty;

Experiment sgd_at_rate_one(Index seed, std::vector<std::string> precisions) {
  return {{.model = "mlp",
           .width = 64,
           .data = "synthetic-table",
           .steps = 200,
           .optimizer = OptimizerKind::Sgd,
           .learning_rate = 1,
           .seed = seed,
           .threads = 1},
          std::move(precisions)};
}

Experiment gan_from(const std::string& file, const std::string& precision, double rate) {
  return {{.model = MANTISSA_TESTS "/models/" + file,
           .data = "shapes",
           .resolution = 16,
           .batch = 16,
           .steps = 100,
           .eval_images = 0,
           .learning_rate = rate,
           .threads = 2},
          {precision}};
}

std::vector<std::string> warning_texts(const RunRecord& run) {
  std::vector<std::string> texts;
  for (const Finding& finding : run.summary.findings) {
    if (finding.is_warning()) texts.push_back(finding.text);
  }
  return texts;
}

class Replays : public Findings {
 protected:
  /// Batch norm follows a layer whose outputs are too large for FP16, so FP32 trains well.
  Experiment with_large_weights() {
    put_file(folder / "model.json", R"({"takes": "tables", "layers": [{"type": "linear", "out": 16},
        "relu", {"type": "linear", "out": 16}, "batch_norm", "relu", {"type": "linear", "out": 1}]})");
    Experiment experiment{{.model = folder / "model.json", .data = "synthetic-table", .threads = 1},
                          {"fp16"}};
    edit_weights(experiment, "2.weight", [](double& weight) { weight *= 2e5; });
    return experiment;
  }

  /// A thousand classes make the gradients so small that their squares underflow FP16.
  Experiment with_many_classes(double rate) {
    const RandomStream random(1, Draw::Noise, 0);
    std::string table = "a,b,c,label\n";
    Index drawn = 0;
    for (int row = 0; row < 5000; ++row) {
      const int label = row % 1000;
      for (const int digit : {label % 10, label / 10 % 10, label / 100})
        table += fmt::format("{:.2f},", digit + 0.1 * random.normal(drawn++));
      table += fmt::format("c{}\n", label);
    }
    put_file(folder / "classes.csv", table);
    return {{.model = "mlp",
             .width = 32,
             .data = folder / "classes.csv",
             .batch = 256,
             .steps = 100,
             .eval_images = 0,
             .learning_rate = rate,
             .adam_epsilon = 1e-4,
             .target_kind = TargetKind::Class},
            {"fp16-pure"}};
  }
};

TEST_F(Replays, ARateThatBreaksFp32TooIsNotBlamedOnPrecision) {
  for (const RunRecord& run : train(sgd_at_rate_one(1, {"fp32", "fp16", "bf16"}), folder / "all")) {
    ASSERT_THAT(warnings(run), ElementsAre(TrainingUnstable)) << run.recipe.name;
    EXPECT_THAT(run.summary.findings[0].text, HasSubstr("Lower the learning rate"));
  }
  const Finding alone = fixed(sgd_at_rate_one(1, {"fp16"}), {TrainingUnstable});
  EXPECT_THAT(alone.text, HasSubstr("Precision is not the cause: replayed from step 1 with FP32"));
  EXPECT_EQ(alone.fixes.at(0).learning_rate, 0.1);
  EXPECT_EQ(alone.fixes.at(0).recipe.name, "fp16");
}

TEST_F(Replays, AdamsStateIsFoundThoughTheRunStaysFiniteOrEvenDoesBetter) {
  for (const double rate : {0.05, 0.01}) {
    const RunRecord run = trained(with_many_classes(rate));
    EXPECT_EQ(run.summary.status, Status::Finished);
    ASSERT_THAT(warnings(run), ElementsAre(OptimizerUnderflow)) << rate;
    const Finding& finding = run.summary.findings[0];
    EXPECT_EQ(finding.step, 1);
    EXPECT_THAT(finding.text, HasSubstr("With Adam's state in FP32, 50 steps follow FP32"));
    EXPECT_EQ(finding.fixes.at(0).title, "Keep Adam's state in FP32");
  }
}

TEST_F(Replays, AdamsStateIsFoundWhereTheRunDepartsOnlyALittleFromFp32) {
  Experiment experiment = with_many_classes(0.01);
  experiment.settings.seed = 1;
  EXPECT_THAT(warnings(trained(experiment)), ElementsAre(OptimizerUnderflow));
}

TEST_F(Replays, AnOverflowThatAdamsStateCausesIsBlamedOnThat) {
  Experiment experiment = longer("mlp", "fp16-pure");
  experiment.settings.adam_epsilon = 1e-7;
  experiment.settings.learning_rate = 0.01;
  const RunRecord run = trained(experiment);
  EXPECT_EQ(run.summary.status, Status::Diverged);
  EXPECT_EQ(warnings(run).at(0), OptimizerUnderflow);
}

TEST_F(Replays, AnOverflowInTheFirstStepIsNamedSoHoweverTheRunIsWatched) {
  Experiment experiment = with_large_weights();
  for (const auto& [steps, probes] : {std::pair(400, -1), {400, 0}, {20, -1}, {20, 0}}) {
    experiment.settings.steps = steps;
    experiment.settings.probe_every = probes;
    const RunRecord run = trained(experiment);
    const Finding& finding = run.summary.findings.at(0);
    EXPECT_EQ(finding.kind, ForwardOverflow);
    EXPECT_EQ(finding.step, 1);
    EXPECT_THAT(warning_texts(run), Not(Contains(HasSubstr("has recovered"))));
    EXPECT_EQ(finding.op, probes == 0 ? "" : "2 (linear)");
    EXPECT_EQ(finding.fixes.empty(), probes == 0);
    EXPECT_EQ(run.summary.diagnosis.replayed_steps == 0, probes == 0);
    EXPECT_THAT(finding.text, HasSubstr(probes == 0 ? "The cause was not tested: probes are off"
                                                    : "Precision is the cause"));
  }
}

TEST_F(Replays, TheLayersThatOverflowAreEnoughToRaise) {
  const Finding finding = fixed(with_large_weights(), {ForwardOverflow, ScaleCollapse});
  ASSERT_EQ(finding.fixes.size(), 2);
  EXPECT_EQ(finding.fixes[0].title, "Use BF16");
  EXPECT_THAT(finding.fixes[1].recipe.layers, Contains(LayerFormat{"2"}));
}

TEST_F(Replays, AFixThatDoesNotHelpIsNotOffered) {
  Experiment experiment = longer("mlp", "fp16-pure");
  experiment.settings.learning_rate = 1e-6;
  const RunRecord run = trained(experiment);
  ASSERT_THAT(warnings(run), ElementsAre(OptimizerUnderflow, LostUpdates));
  const std::vector<Fix>& fixes = run.summary.findings[0].fixes;
  ASSERT_EQ(fixes.size(), 1);
  EXPECT_EQ(fixes[0].title, "Use BF16");
  EXPECT_THAT(run.summary.diagnosis.replays, Contains(HasSubstr("With an epsilon of 1e-3")));
}

TEST_F(Replays, AHardBatchInAGanIsNoFindingAndProbesFallOnTheSameSteps) {
  Experiment experiment = gan_from("gan_without_norm.json", "fp16", 2e-3);
  experiment.settings.steps = 40;
  const RunRecord first = trained(experiment);
  const RunRecord second = trained(experiment);
  EXPECT_THAT(warnings(first), IsEmpty());
  EXPECT_THAT(warnings(second), IsEmpty());
  EXPECT_EQ(first.probes.at(0).step, second.probes.at(0).step);
}

TEST_F(Replays, RunsThatFailWhileFiniteGetFindings) {
  Experiment explodes = gan_from("gan_without_norm.json", "fp32", 3e-2);
  explodes.settings.steps = 30;
  Experiment lopsided = gan_from("small_gan.json", "fp32", 2e-3);
  lopsided.settings.steps = 200;
  for (const auto& [experiment, kind] : {std::pair(explodes, TrainingUnstable),
                                         {lopsided, DiscriminatorWins},
                                         {sgd_at_rate_one(0, {"fp16"}), NotLearning}}) {
    const RunRecord run = trained(experiment);
    EXPECT_EQ(run.summary.status, Status::Finished);
    EXPECT_THAT(warnings(run), ElementsAre(kind));
  }
}

TEST_F(Replays, AnOverflowAfterASurgeThatFp32NeverRecoversFromIsBlamedOnTheRate) {
  const Experiment experiment{{.model = "cnn",
                               .width = 8,
                               .data = "shapes",
                               .resolution = 8,
                               .batch = 16,
                               .steps = 120,
                               .eval_images = 0,
                               .learning_rate = 10,
                               .seed = 967028,
                               .threads = 1},
                              {"fp16"}};
  EXPECT_THAT(warnings(trained(experiment)), ElementsAre(TrainingUnstable));
}

TEST_F(Replays, UpdatesThatOnlySmallLayersLoseAreFound) {
  const Experiment experiment{{.model = "mlp",
                               .width = 16,
                               .depth = 4,
                               .data = "shapes",
                               .resolution = 16,
                               .steps = 600,
                               .eval_images = 0,
                               .learning_rate = 1.5e-4,
                               .threads = 1},
                              {"bf16-pure"}};
  EXPECT_THAT(fixed(experiment, {LostUpdates}).text, HasSubstr("the average layer's step"));
}

TEST_F(Replays, ARateTooLowToLearnIsToldToRise) {
  Experiment experiment = sgd_at_rate_one(0, {"bf16-pure"});
  experiment.settings.learning_rate = 1e-6;
  EXPECT_THAT(fixed(experiment, {NotLearning}).text, HasSubstr("Raise the learning rate"));
}

TEST_F(Replays, AFixKeepsTheRunsOtherChanges) {
  Experiment experiment = with_large_weights();
  experiment.changes = {{10, Change::Kind::LearningRate, 0.005, std::nullopt}};
  const RunRecord run = trained(experiment);
  const Experiment again = fixed_experiment(run, run.summary.findings.at(0).fixes.at(0));
  EXPECT_THAT(again.precisions, ElementsAre("bf16"));
  ASSERT_EQ(again.changes.size(), 1);
  EXPECT_EQ(again.changes[0].value, 0.005);
}

TEST_F(Replays, AScaleThatWasSetTooHighIsNamed) {
  Experiment experiment = sgd_at_rate_one(0, {"fp16-pure"});
  experiment.settings.learning_rate = 0.05;
  experiment.changes = {{30, Change::Kind::LossScale, 0x1p30, std::nullopt}};
  const Finding finding = fixed(experiment, {ScaleCollapse});
  EXPECT_EQ(finding.step, 31);
  EXPECT_THAT(finding.text, HasSubstr("1073741824, set after step 30"));
}

TEST_F(Replays, LateTroubleIsReplayedFromShortlyBeforeIt) {
  Experiment experiment = sgd_at_rate_one(0, {"bf16"});
  experiment.settings.width = 8;
  experiment.settings.learning_rate = 0.02;
  experiment.settings.steps = 6000;
  experiment.settings.probe_every = 500;
  experiment.changes = {{5200, Change::Kind::LearningRate, 30, std::nullopt}};
  const RunRecord run = trained(experiment);
  ASSERT_THAT(warnings(run), ElementsAre(TrainingUnstable));
  EXPECT_GT(run.summary.findings[0].step, 5200);
  EXPECT_LT(run.summary.diagnosis.replayed_steps, 1000);
  // With no snapshot it takes longer, and finds the same.
  experiment.settings.probe_every = 10000;
  const RunRecord slower = trained(experiment);
  EXPECT_GT(slower.summary.diagnosis.replayed_steps, 5000);
  EXPECT_EQ(warning_texts(slower), warning_texts(run));
}

TEST_F(Replays, AHealthyRunIsProbedButNotReplayed) {
  for (const Index steps : {1, 45}) {
    Experiment experiment = small_experiment("cnn", {"fp32", "fp16", "bf16"});
    experiment.settings.steps = steps;
    for (const RunRecord& run : train(experiment, folder / std::to_string(steps))) {
      EXPECT_EQ(run.summary.diagnosis.probes, 1);
      EXPECT_EQ(run.summary.diagnosis.replayed_steps, 0);
    }
  }
}

TEST_F(Replays, ShowAsProgressAndCanBeStoppedAndResumed) {
  struct StopAtReplay final : Observer {
    void progressed(const Progress& progress) override {
      if (progress.stage == "replaying fp16, step 0/200, with FP32") control.stop();
    }
    Control control;
  } stopper;
  const RunRecord run =
      train_comparison(sgd_at_rate_one(1, {"fp16"}), folder.path(), stopper.control, stopper).at(0);
  EXPECT_EQ(run.summary.status, Status::Diverged);
  EXPECT_THAT(run.summary.findings.at(0).text, HasSubstr("not tested: the replays were stopped"));
  EXPECT_THAT(run.summary.findings.at(0).fixes, IsEmpty());
  Control control;
  Observer observer;
  EXPECT_EQ(warning_texts(resume_runs(open_runs(run.folder), control, observer).at(0)),
            warning_texts(trained(sgd_at_rate_one(1, {"fp16"}))));
}

TEST_F(Replays, ThatWouldNotFitAreLeftOutAndSaySo) {
  Experiment experiment = longer("cnn", "fp16-pure");
  experiment.settings.batch = 64;
  experiment.settings.memory_limit = trained(experiment).memory.peak.total() * 5 / 4;
  EXPECT_THAT(trained(experiment).summary.findings.at(0).text,
              HasSubstr("not tested: a replay would not fit in memory"));
}

}  // namespace
}  // namespace mantissa::test
