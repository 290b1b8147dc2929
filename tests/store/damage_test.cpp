// A damaged file is named, stays with its own run, and costs no more than it must.
#include <fmt/core.h>

#include <cstring>
#include <map>

#include "core/experiments/comparison.hpp"
#include "core/experiments/results.hpp"
#include "core/runs/run_folder.hpp"
#include "core/train/checkpoint.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

/// Two seeds of two precisions. The first seed's runs are stopped part of the way.
class Damage : public ::testing::Test {
 protected:
  Damage() {
    experiment.settings.steps = 12;
    experiment.settings.probe_every = 2;
    experiment.settings.threads = 1;
    experiment.seeds = 2;
    stop_in("cut", experiment);
  }

  void stop_in(const std::string& name, const Experiment& trained) const {
    Stopper stopper(10);
    train_comparison(trained, folder / name, stopper.control, stopper);
  }

  ProcessResult run(const std::string& command) const { return shell(folder.path(), command); }

  std::map<std::string, std::string> files_of_fp32() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : fs::directory_iterator(folder / "cut/fp32"))
      files[entry.path().filename()] = read_file(entry.path());
    return files;
  }

  void expect_only_fp32_refused(const std::string& cause) const {
    const auto before = files_of_fp32();
    const ProcessResult outcome = run("mantissa-cli resume cut");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("fp32/checkpoint.safetensors"), HasSubstr(cause),
                                   HasSubstr("from its start")));
    EXPECT_TRUE(files_of_fp32() == before);
    for (const char* other : {"bf16", "fp32-2", "bf16-2"})
      EXPECT_EQ(open_run(folder / "cut" / other).summary.status, Status::Finished) << other;
  }

  Experiment experiment = small_experiment("mlp", {"fp32", "bf16"});
  TempFolder folder;
  fs::path checkpoint = folder / "cut/fp32/checkpoint.safetensors";
};

TEST_F(Damage, ACheckpointAheadOfTheMetricsIsResumedFrom) {
  const std::string weights =
      read_file(train(experiment, folder / "whole").front().folder / weights_file);
  const Index saved = checkpoint_position(checkpoint).steps;
  ASSERT_GE(saved, 3);
  for (const char* edit : {"sed -i '$d'", "sed -i 3d", "sed -i '3s/,/,x/'", "sed -i 1d", "rm",
                           "truncate -s 0", "truncate -s -30"}) {
    SCOPED_TRACE(edit);
    ASSERT_EQ(
        run(fmt::format("rm -rf copy; cp -r cut/fp32 copy; {} copy/metrics.csv", edit)).status, 0);
    Stopper never;
    resume_runs(open_runs(folder / "copy"), never.control, never);
    EXPECT_EQ(never.steps, 12 - saved);
    EXPECT_TRUE(read_file(folder / "copy" / weights_file) == weights);
    const RunRecord resumed = open_run(folder / "copy");
    EXPECT_EQ(resumed.summary.status, Status::Finished);
    EXPECT_EQ(resumed.summary.reason, "");
    EXPECT_EQ(resumed.summary.metrics.steps, 12);
    EXPECT_GT(resumed.summary.metrics.images_per_second, 0);
    EXPECT_THAT(resumed.summary.input_notes,
                ::testing::Contains(HasSubstr("metrics.csv had lost")));
    EXPECT_EQ(fs::exists(folder / "copy/metrics.csv.damaged"), std::string_view(edit) != "rm");
  }
}

TEST_F(Damage, OneBadRowCostsNoOther) {
  const std::vector<double> whole = losses_of(open_run(folder / "cut/fp32"));
  run("sed -i '3s/,/,x/' cut/fp32/metrics.csv");
  EXPECT_THAT(losses_of(open_run(folder / "cut/fp32")),
              ElementsAre(whole[0], ::testing::IsNan(), whole[2], whole[3], whole[4]));
}

TEST_F(Damage, AZeroedCheckpointIsNamedAndTheOtherRunsFinish) {
  std::string bytes = read_file(checkpoint);
  write_file(checkpoint, bytes.replace(bytes.size() - 512, 512, 512, '\0'));
  expect_only_fp32_refused("checksum");
  fs::remove(checkpoint);
  EXPECT_EQ(run("mantissa-cli resume cut").status, 0);
}

TEST_F(Damage, ACutCheckpointIsNamed) {
  fs::resize_file(checkpoint, fs::file_size(checkpoint) / 2);
  expect_only_fp32_refused("truncated");
}

TEST_F(Damage, AnotherRunsCheckpointIsNamed) {
  Experiment other = experiment;
  other.settings.learning_rate = 0.1;
  stop_in("other", other);
  write_file(checkpoint, read_file(folder / "other/fp32" / checkpoint_file));
  expect_only_fp32_refused("belongs to another run");
}

TEST_F(Damage, AFlippedBitInAnyValueOfACheckpointIsFound) {
  const RunRecord record = open_run(folder / "cut/fp32");
  const std::string whole = read_file(checkpoint);
  EXPECT_EQ(verify_checkpoint(checkpoint, record, {}).steps, std::ssize(record.steps));
  std::size_t first = 0;  // The file begins with the length of its header.
  std::memcpy(&first, whole.data(), sizeof first);
  first += sizeof first;
  for (std::size_t place = first; place < whole.size();
       place += place < first + 64 || place + 128 > whole.size() ? 1 : 211) {
    std::string bytes = whole;
    bytes[place] = static_cast<char>(bytes[place] ^ (1 << place % 8));
    write_file(checkpoint, bytes);
    EXPECT_THAT(refusal_of([&] { verify_checkpoint(checkpoint, record, {}); }),
                HasSubstr("damaged"))
        << place;
  }
}

TEST_F(Damage, ARunWithoutItsDescriptionIsLeftOutAndNamed) {
  for (const char* edit : {"sed -i s/mlp/mlq/", "truncate -s 100", "truncate -s 0", "rm"}) {
    SCOPED_TRACE(edit);
    run(fmt::format("{} cut/fp32/run.json", edit));
    const auto before = files_of_fp32();
    const Results results = open_results(folder / "cut");
    EXPECT_EQ(results.runs.size(), 3U);
    EXPECT_THAT(results.left_out, ElementsAre(HasSubstr("fp32/run.json")));
    const ProcessResult outcome = run("mantissa-cli resume cut");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("fp32/run.json"));
    EXPECT_EQ(open_run(folder / "cut/bf16").summary.status, Status::Finished);
    EXPECT_TRUE(files_of_fp32() == before);
    EXPECT_THAT(refusal_of([&] { open_results(folder / "cut/fp32"); }), HasSubstr("fp32/run.json"));
  }
}

TEST_F(Damage, DamagedProbesSamplesAndWeightsAreNamedAndTheRestIsKept) {
  const std::size_t probes = open_run(folder / "cut/fp32").probes.size();
  ASSERT_GE(probes, 2U);
  for (const char* edit : {"sed -i '1s/:/;/'", "truncate -s -9"}) {
    SCOPED_TRACE(edit);
    run(fmt::format("rm -rf copy; cp -r cut copy; {} copy/fp32/probes.jsonl", edit));
    write_file(folder / "copy/bf16/samples.png", "no picture");
    fs::resize_file(folder / "copy/bf16" / weights_file, 100);
    const Results results = open_results(folder / "copy");
    EXPECT_THAT(results.faults(),
                ElementsAre(HasSubstr("fp32/probes.jsonl"), HasSubstr("bf16/samples.png"),
                            HasSubstr("bf16/weights.safetensors")));
    EXPECT_EQ(results.runs.at(0).probes.size(), probes - 1);
    EXPECT_THAT(results.runs.at(0).summary.reason, HasSubstr("probes.jsonl"));
    const ProcessResult outcome = run("mantissa-cli resume copy");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("fp32/probes.jsonl"));
  }
}

TEST_F(Damage, RunsOpenWithoutTheirDamagedSweepLessonOrTuning) {
  for (const char* name : {"sweep.json", "lesson.json", "tuning.json"}) {
    write_file(folder / "cut" / name, "{");
    const Results results = open_results(folder / "cut");
    EXPECT_EQ(results.runs.size(), 4U);
    EXPECT_THAT(results.faults(), ElementsAre(HasSubstr(name)));
    EXPECT_EQ(run("mantissa-cli resume cut").status, 2);
    fs::remove(folder / "cut" / name);
  }
}

TEST_F(Damage, ASweepNeverWritesOverADamagedCell) {
  const std::string sweep =
      "mantissa-cli sweep --model tiny --steps 4 --batch 4,8 --precision fp32 --threads 1 --out "
      "grid";
  ASSERT_EQ(run(sweep + " && rm -r grid/fp32_batch8 grid/fp32_batch4/run.json").status, 0);
  const std::string rows = read_file(folder / "grid/fp32_batch4/metrics.csv");
  const ProcessResult outcome = run("mantissa-cli resume grid");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("fp32_batch4/run.json is missing"));
  EXPECT_EQ(read_file(folder / "grid/fp32_batch4/metrics.csv"), rows);
  EXPECT_EQ(open_run(folder / "grid/fp32_batch8").summary.status, Status::Finished);
  EXPECT_EQ(run("mv grid/fp32_batch4 away && mantissa-cli resume grid").status, 0);
}

}  // namespace
}  // namespace mantissa::test
