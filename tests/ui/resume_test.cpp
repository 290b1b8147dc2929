// The window with interrupted work and damaged folders.
#include <fmt/core.h>

#include "core/experiments/auto_tune.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"
#include "tests/ui/window_fixture.hpp"

namespace mantissa::test {
namespace {

using Resuming = Window;

TEST_F(Resuming, AStoppedTuningFinishes) {
  Stopper stopper;
  stopper.control.stop();
  auto_tune(small_experiment("mlp", {"bf16-pure"}), {}, folder / "cut", stopper.control, stopper);
  open(folder / "cut");
  ASSERT_EQ(runs().size(), 1);
  click("resume");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  EXPECT_TRUE(runs().tuning.value_or(Tuning{}).choice);
  EXPECT_EQ(runs().records().size(), open_runs(folder / "cut").size());
  EXPECT_FALSE(window->session().can_resume());
}

TEST_F(Resuming, AFolderWithADamagedRunOpensAndNamesIt) {
  train(small_experiment("mlp", {"fp32", "fp16", "bf16"}), folder / "runs");
  write_file(folder / "runs/fp16/run.json", "{");
  fs::remove(folder / "runs/bf16/metrics.csv");
  open(folder / "runs");
  ASSERT_TRUE(eventually([&] { return window->findChild<QMessageBox*>() != nullptr; }));
  EXPECT_THAT(dismiss_problem(), AllOf(HasSubstr("fp16/run.json"), HasSubstr("bf16/metrics.csv")));
  EXPECT_EQ(runs().size(), 2);
  for (const char* command :
       {"export runs -o out.svg", "report runs -o out.html", "runs --screenshot out.png"}) {
    const ProcessResult outcome = shell(folder.path(), fmt::format("mantissa {}", command));
    EXPECT_EQ(outcome.status, 0) << command;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("fp16/run.json"), HasSubstr("bf16/metrics.csv")));
  }
}

TEST_F(Resuming, StepOnceTakesOneStepInASecondSeed) {
  Experiment experiment = small_experiment("cnn", {"fp32"});
  experiment.seeds = 2;
  experiment.settings.steps = 300;
  Session session;
  session.start(experiment, folder / "runs", Earlier::Replace);
  const auto steps_of = [&](int run) {
    return run < session.runs().size() ? std::ssize(session.runs()[run].steps) : 0;
  };
  session.set_paused(true);
  ASSERT_TRUE(eventually([&] { return session.runs().size() == 2; }));
  for (int press = 0; press < 300; ++press) session.step_once();
  ASSERT_TRUE(eventually([&] { return steps_of(0) == 300; }));
  // The first seed's evaluation may take a press.
  while (steps_of(1) == 0) {
    session.step_once();
    (void)QTest::qWaitFor([&] { return steps_of(1) > 0; }, 1000);
  }
  const Index before = steps_of(1);
  ASSERT_LT(before, 30);
  session.step_once();
  ASSERT_TRUE(eventually([&] { return steps_of(1) > before; }));
  QTest::qWait(300);
  EXPECT_EQ(steps_of(1), before + 1);
}

}  // namespace
}  // namespace mantissa::test
