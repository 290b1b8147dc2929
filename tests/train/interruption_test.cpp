// What the world does to a training process: signals, suspension, and output with no room.
#include <fmt/core.h>

#include "core/base/user_text.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/runs/run_folder.hpp"
#include "core/train/checkpoint.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

class Interruption : public ::testing::Test {
 protected:
  /// Runs `then` once a run has some steps, with the process's number in `$!`.
  ProcessResult while_training(const std::string& then, const std::string& prefix = "",
                               const std::string& out = "cut") const {
    return shell(folder.path(),
                 fmt::format("{} mantissa-cli run --model mlp --data shapes --steps 10000000 "
                             "--precision fp32 --probes off --threads 1 --out={} & "
                             "while kill -0 $! && ! grep -qs '^9,' ./{}/fp32/metrics.csv; do "
                             "sleep 0.01; done; {}; wait $!",
                             prefix, shell_word(out), shell_word(out), then));
  }

  TempFolder folder;
};

TEST_F(Interruption, AHangupSavesTheLastStep) {
  EXPECT_EQ(while_training("kill -HUP $!", "env --default-signal=HUP").status, 1);
  const RunRecord run = open_run(folder / "cut/fp32");
  EXPECT_EQ(run.summary.reason, "");
  EXPECT_EQ(checkpoint_position(run.folder / checkpoint_file).steps, std::ssize(run.steps));
}

TEST_F(Interruption, UnderNohupTrainingOutlivesAHangup) {
  const std::string twenty_more_rows =
      "rows=$(($(wc -l <cut/fp32/metrics.csv) + 20)); "
      "while kill -0 $! && [ $(wc -l <cut/fp32/metrics.csv) -lt $rows ]; do sleep 0.01; done";
  EXPECT_EQ(while_training("kill -HUP $!; " + twenty_more_rows + "; kill -KILL $!", "nohup").status,
            137);
}

TEST_F(Interruption, SuspendedTimeIsInNoStep) {
  // Several times, since a suspension may also fall between two turns.
  while_training(
      "for k in 1 2 3; do kill -STOP $!; sleep 0.7; kill -CONT $!; sleep 0.05; done; kill $!");
  const RunRecord run = open_run(folder / "cut/fp32");
  ASSERT_GE(run.steps.size(), 9U);
  for (const StepMetrics& step : run.steps) {
    EXPECT_GT(step.total_ms(), 0) << step.step;
    EXPECT_LT(step.total_ms(), 700) << step.step;
  }
}

TEST_F(Interruption, TheResumeHintCanBePastedIntoAShell) {
  for (const std::string name : {"my runs", "it's $HOME;*", "-x", "tab\there", "caf\xe9"}) {
    const std::string err = while_training("kill $!", "", name).err;
    const std::string_view command = "mantissa-cli resume ";
    ASSERT_THAT(err, HasSubstr(command));
    const std::string argument = err.substr(err.find(command) + command.size());
    EXPECT_EQ(shell(folder.path(), "ls " + argument + "true").out, "fp32\n") << argument;
  }
}

TEST_F(Interruption, OutputThatCannotBeWrittenGivesStatusOne) {
  for (const char* command : {"run --model tiny --steps 2 --json", "round fp16 1", "--version",
                              "lesson --json", "plan --model mlp --data shapes --program"}) {
    const ProcessResult outcome =
        shell(folder.path(), fmt::format("mantissa-cli {} >/dev/full", command));
    EXPECT_EQ(outcome.status, 1) << command;
    EXPECT_THAT(outcome.err, HasSubstr("No space")) << command;
  }
}

TEST_F(Interruption, ADryRunIgnoresTheWorkingDirectory) {
  put_file(folder / "sweep.json", "{}");
  put_file(folder / "run.json", "{}");
  const fs::path earlier = fs::current_path();
  fs::current_path(folder.path());
  Stopper never;
  EXPECT_NO_THROW(
      run_sweep(small_experiment("tiny", {"fp32"}), {}, {}, true, never.control, never));
  fs::current_path(earlier);
}

}  // namespace
}  // namespace mantissa::test
