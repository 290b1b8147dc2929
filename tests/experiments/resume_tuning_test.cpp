// Auto-tune, interrupted and resumed.
#include "core/experiments/auto_tune.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

/// Auto-tune reports no steps, so this counts its reports of progress.
class TuningStopper final : public Observer {
 public:
  explicit TuningStopper(int last) : last_(last) {}

  void progressed(const Progress& /*progress*/) override {
    if (++reports == last_) control.stop();
  }

  Control control;
  int reports = 0;

 private:
  int last_;
};

std::vector<std::string> outcomes_of(const Tuning& tuning) {
  std::vector<std::string> outcomes;
  outcomes.reserve(tuning.trials.size());
  for (const Trial& trial : tuning.trials)
    outcomes.push_back(trial.recipe.name + " " + trial.outcome_text());
  return outcomes;
}

TEST(ResumedTuning, EndsAsAnUnbrokenOneAndTrainsNoTrialTwice) {
  const TempFolder folder;
  Experiment experiment = small_experiment("mlp", {"bf16-pure"});
  experiment.settings = {.model = "mlp",
                         .width = 64,
                         .data = "shapes",
                         .resolution = 8,
                         .batch = 8,
                         .steps = 30,
                         .optimizer = OptimizerKind::Sgd,
                         .threads = 1,
                         .validation = 100};
  const TuneOptions options{.tolerance = 5};
  TuningStopper never(-1);
  const Tuning whole = auto_tune(experiment, options, folder / "whole", never.control, never);
  ASSERT_GE(whole.trials.size(), 3U);
  for (const int tenths : {1, 4, 6, 9}) {
    SCOPED_TRACE(tenths);
    const fs::path cut = folder / std::to_string(tenths);
    TuningStopper stopper(never.reports * tenths / 10);
    ASSERT_FALSE(auto_tune(experiment, options, cut, stopper.control, stopper).has_ended());
    TuningStopper again(-1);
    const Tuning resumed = resume_tuning(cut, again.control, again);
    EXPECT_EQ(outcomes_of(resumed), outcomes_of(whole));
    EXPECT_EQ(resumed.conclusion, whole.conclusion);
    EXPECT_EQ(read_file(cut / "chosen.json"), read_file(folder / "whole/chosen.json"));
    EXPECT_EQ(open_runs(cut).size(), open_runs(folder / "whole").size());
  }
}

TEST(ResumedTuning, TheCommandFinishesAfterAKillAndAfterAStop) {
  for (const std::string signal : {"KILL", "TERM"}) {
    SCOPED_TRACE(signal);
    const TempFolder folder;
    const ProcessResult cut = shell(
        folder.path(),
        "mantissa-cli tune --model tiny --steps 1500 --seeds 1 --precision bf16-pure --threads 1 "
        "--out cut & while kill -0 $! && [ ! -e cut/tuning.json ]; do :; done; kill -" +
            signal + " $!; wait $!");
    ASSERT_EQ(cut.status, signal == "KILL" ? 137 : 1);
    EXPECT_EQ(cut.err.find("mantissa-cli resume cut") != std::string::npos, signal == "TERM");
    const ProcessResult resumed = shell(folder.path(), "mantissa-cli resume cut --json");
    EXPECT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_EQ(resumed.out, read_file(folder / "cut/tuning.json"));
    EXPECT_TRUE(read_tuning(folder / "cut").value_or(Tuning{}).choice);
    EXPECT_EQ(shell(folder.path(), "mantissa-cli resume cut --json").out, resumed.out);
  }
}

}  // namespace
}  // namespace mantissa::test
