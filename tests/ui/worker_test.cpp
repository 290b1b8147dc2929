// The worker's thread against one that collects its news and commands it, as the window's does.
#include "ui/session/worker.hpp"

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

TEST(Worker, LosesNoStepWhileItIsPausedChangedAndForked) {
  const TempFolder folder;
  Experiment experiment = small_experiment("mlp", {"fp32", "fp16"});
  experiment.settings.steps = Settings::max_steps;
  experiment.settings.pipeline = "cache-ram";
  ui::Worker worker({JobKind::Comparison, experiment, folder.path()});
  std::size_t runs = 0;
  Index steps = 0;
  bool has_forked = false;
  for (bool ended = false; !ended; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const ui::Events events = worker.collect();
    ended = events.ended;
    runs += events.created.size();
    for (const StepMetrics& step :
         events.runs.empty() ? std::vector<StepMetrics>() : events.runs[0].steps)
      EXPECT_EQ(step.step, ++steps);
    worker.control().pause();
    if (steps > 0 && !std::exchange(has_forked, true)) {
      worker.control().send({Command::Kind::LearningRate, std::nullopt, 0.002});
      worker.control().send({Command::Kind::Fork, 0, 0, find_recipe("bf16")});
    }
    worker.control().resume();
    EXPECT_EQ(events.refusal, "");
    if ((runs == 3 && steps > 50) || HasFailure()) worker.control().stop();
  }
  EXPECT_EQ(runs, 3U);
}

}  // namespace

}  // namespace mantissa::test
