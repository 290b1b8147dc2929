// Auto-tune's search, on small models.
#include "core/experiments/auto_tune.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/experiments/tuning_fixes.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

class AutoTune : public ::testing::Test {
 protected:
  AutoTune() {
    experiment.settings.width = 64;
    experiment.settings.resolution = 8;
    experiment.settings.steps = 30;
    experiment.settings.validation = 300;
    experiment.settings.optimizer = OptimizerKind::Sgd;
  }

  Tuning tune(const TuneOptions& options = {}) {
    return auto_tune(experiment, options, folder.path(), control, observer);
  }

  Experiment experiment = small_experiment("mlp", {"bf16-pure"});
  TempFolder folder;
  Control control;
  Observer observer;
};

TEST_F(AutoTune, CuresPureBf16WithSgdAndConfirmsOnAFreshSeed) {
  const Tuning tuning = tune({.tolerance = 3});
  EXPECT_EQ(tuning.trials.at(1).outcome, Outcome::Rejected);
  EXPECT_EQ(tuning.trials.at(1).reason, "it loses its updates");
  const Recipe choice = tuning.choice.value_or(Recipe{});
  EXPECT_EQ(choice.rounding, Rounding::Stochastic);
  EXPECT_LT(tuning.trials.back().bytes, tuning.trials.front().bytes);
  EXPECT_THAT(read_experiment(folder / "chosen.json").recipes, ElementsAre(choice));
  EXPECT_EQ(read_tuning(folder.path()).value_or(Tuning{}).conclusion, tuning.conclusion);
  const RunRecord last = open_runs(folder.path()).back();
  EXPECT_EQ(last.settings.seed, 2);
  EXPECT_EQ(last.summary.quality.examples, 300);
  EXPECT_THAT(refusal_of([&] { tune(); }), HasSubstr("an earlier tuning"));
}

TEST_F(AutoTune, EmulatedSpeedNeverDecides) {
  experiment.settings.cpu_bf16 = CpuBf16::Emulated;
  experiment.precisions = default_offers();
  const Tuning tuning = tune({.goal = Goal::Speed});
  EXPECT_EQ(tuning.trials.size(), 1);
  EXPECT_EQ(tuning.choice, find_recipe("fp32"));
  EXPECT_THAT(tuning.conclusion, HasSubstr("emulates"));
}

TEST_F(AutoTune, ChoosesNothingOnceStopped) {
  control.stop();
  EXPECT_FALSE(tune().choice);
  EXPECT_FALSE(fs::exists(folder / "chosen.json"));
}

TEST(TuningFixes, RaiseOnlyTheLayersAtFault) {
  RunRecord run = made_up_run("fp16", {1});
  Probe& probe = run.probes.emplace_back();
  for (const char* name : {"1 (linear)", "3 (linear)", "13 (linear)"}) {
    probe.layers.push_back({.layer = name, .gradient_error = 0.01});
  }
  probe.layers[2].gradient_error = 0.2;
  EXPECT_THAT(fixes_for(run).at(0).layers, ElementsAre(LayerFormat{"13"}));
  probe.fault = {"cast 1.weight", "1.weight"};
  EXPECT_THAT(fixes_for(run).at(0).layers, ElementsAre(LayerFormat{"1"}));
}

}  // namespace
}  // namespace mantissa::test
