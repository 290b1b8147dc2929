// What Mantissa's releases saved must open for ever. Never change these samples.
#include <fmt/core.h>

#include "core/experiments/comparison.hpp"
#include "core/experiments/results.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

class Version1 : public ::testing::Test {
 protected:
  Version1() {
    fs::copy(MANTISSA_TESTS "/store/version_1", folder.path(), fs::copy_options::recursive);
  }

  TempFolder folder;
};

TEST_F(Version1, ASweepOpensWhole) {
  const Results results = open_results(folder / "sweep");
  ASSERT_EQ(results.runs.size(), 1U);
  const RunRecord& run = results.runs[0];
  EXPECT_EQ(run.summary.status, Status::Diverged);
  EXPECT_EQ(run.recipe.optimizer, Format::FP16);
  EXPECT_EQ(run.recipe.loss_scale.initial, 0.001);
  EXPECT_EQ(run.summary.findings.at(0).kind, FindingKind::OptimizerUnderflow);
  EXPECT_FALSE(run.steps.empty());
  EXPECT_FALSE(run.probes.empty());
  EXPECT_THAT(results.sweep.value_or(Sweep{}).cells.at(1).skip_reason, HasSubstr("larger than"));
}

TEST_F(Version1, AGpuRunOpensWithoutTheKeysThatCameLater) {
  const fs::path file = folder / "stopped/run.json";
  std::string text = read_file(file);
  const std::string none = R"("engines": [])";
  text.replace(text.find(none), none.size(),
               R"("engines": [{"op": "0", "engine": "cuDNN eng28", "notes": "tensor cores"}])");
  write_file(file, text);
  const RunRecord run = open_run(folder / "stopped");
  EXPECT_EQ(run.engines.at(0).notes, "tensor cores");
  EXPECT_EQ(run.summary.tensor_core_share, std::nullopt);
}

void expect_resumes_from_checkpoint(const fs::path& stopped) {
  const RunRecord before = open_run(stopped);
  ASSERT_FALSE(before.steps.empty());
  Stopper never;
  resume_runs({before}, never.control, never);
  EXPECT_EQ(never.steps, before.settings.steps - std::ssize(before.steps));
  const TempFolder again;
  const RunRecord replay = train(read_experiment(stopped / "run.json"), again.path())[0];
  const double loss = open_run(stopped).summary.metrics.final_loss;
  // Its first steps may have been summed by another processor.
  EXPECT_NEAR(loss, replay.summary.metrics.final_loss, 1e-9);
}

TEST_F(Version1, AStoppedRunResumesFromItsCheckpoint) {
  expect_resumes_from_checkpoint(folder / "stopped");
}

TEST_F(Version1, AStoppedRunResumesFromACheckpointOfVersion2) {
  fs::copy(MANTISSA_TESTS "/store/checkpoint_2", folder / "later");
  expect_resumes_from_checkpoint(folder / "later");
}

TEST_F(Version1, ExperimentModelAndLessonFilesRun) {
  const ProcessResult outcome = shell(
      folder.path(),
      "mantissa-cli sweep experiment.json --out a && mantissa-cli lesson lesson.json --out b");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(open_runs(folder / "a").size(), 8U);
  EXPECT_THAT(outcome.out, HasSubstr("So it trains for 6 steps."));
}

TEST_F(Version1, ANewerVersionIsRefusedByName) {
  for (const auto& [file, command] : {std::pair("stopped/run.json", "resume stopped"),
                                      {"sweep/sweep.json", "resume sweep"},
                                      {"experiment.json", "run experiment.json"},
                                      {"lesson.json", "lesson lesson.json"},
                                      {"model.json", "plan --model model.json"}}) {
    const ProcessResult outcome = shell(
        folder.path(),
        fmt::format(R"(sed -i 's/"format_version": 1/"format_version": 7/' {} && mantissa-cli {})",
                    file, command));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(file), HasSubstr("version 7")));
  }
}

}  // namespace

}  // namespace mantissa::test
