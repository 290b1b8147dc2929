// The metrics of one run, and the comparison of several.
#include "core/numeric/random.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/step_statistics.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

TEST(Statistics, ASpikeCountsOnceAndNoiseNotAtAll) {
  const RandomStream random(0, Draw::Table, 0);
  std::vector<double> losses;
  losses.reserve(2000);
  for (int step = 0; step < 2000; ++step)
    losses.push_back(0.5 + 2.0 / (1 + step) + 0.08 * random.normal(step));
  EXPECT_EQ(made_up_run("fp32", losses).summary.metrics.spikes, 0);
  losses[300] = losses[301] = losses[900] = 5;
  losses[1500] = not_a_number;
  EXPECT_EQ(made_up_run("fp32", losses).summary.metrics.spikes, 2);
}

TEST(Statistics, TimingLeavesOutTheWarmUp) {
  StepStatistics statistics({.settings = {.batch = 10}});
  for (const double ms : {900, 800, 700, 4, 3, 20, 5})
    statistics.add({.step_ms = ms, .data_ms = 2});
  EXPECT_EQ(statistics.metrics().step_ms, 4.5);
  EXPECT_DOUBLE_EQ(statistics.metrics().images_per_second, 1000);
  EXPECT_DOUBLE_EQ(statistics.metrics().data_wait_share, 0.2);
}

TEST(Comparisons, EmulatedSpeedGetsNoRatio) {
  const std::vector runs{made_up_run("fp16", {1}), made_up_run("fp32", {1}),
                         made_up_run("fp64", {1})};
  const auto comparisons = compare_runs(runs);
  EXPECT_DOUBLE_EQ(comparisons[0].memory_ratio, 0.6);
  EXPECT_TRUE(std::isnan(comparisons[0].speed_ratio));
  EXPECT_EQ(comparisons[2].speed_ratio, 1);
  EXPECT_EQ(table_columns().back().text(runs[0], comparisons[0]), "emulated");
}

TEST(Comparisons, RatiosNeedAMatchingFp32RunAndDifferencesAreNamed) {
  std::vector runs{made_up_run("fp32", {1}), made_up_run("fp16", {1}), made_up_run("fp16", {1}),
                   made_up_run("fp16", {1})};
  runs[2].settings.batch = 16;
  runs[3].settings.loss_scale = LossScale{};
  const auto comparisons = compare_runs(runs);
  EXPECT_EQ(comparisons[1].baseline, runs.data());
  EXPECT_EQ(comparisons[2].baseline, nullptr);
  EXPECT_TRUE(std::isnan(comparisons[2].memory_ratio));
  EXPECT_EQ(comparisons[2].label, "FP16 mixed (O1), batch 16");
  EXPECT_EQ(comparisons[3].baseline, runs.data());
  EXPECT_THAT(comparisons[3].label, HasSubstr("loss scale none"));
  const std::array<const RunRecord*, 2> two{&runs[1], &runs[2]};
  EXPECT_THAT(caption_for(two),
              AllOf(HasSubstr("16 px"), HasSubstr("Test CPU"), Not(HasSubstr("batch"))));
}

TEST(Comparisons, OtherHardwareIsNoMatchAndTwinsAreNumbered) {
  std::vector runs{made_up_run("fp32", {1}), made_up_run("fp64", {1}), made_up_run("fp64", {1})};
  runs[0].device.threads = 8;
  const auto comparisons = compare_runs(runs);
  EXPECT_EQ(comparisons[1].baseline, nullptr);
  EXPECT_EQ(comparisons[2].label, "FP64, 1 thread #2");
}

TEST(Comparisons, EmulatedBf16IsNamedBesideNativeBf16) {
  std::vector runs{made_up_run("fp32", {1}), made_up_run("bf16", {1})};
  runs[0].device.instruction_set = "x86-64-v4 with AVX512-BF16";
  runs[0].device.native_formats = {Format::BF16};
  runs[1].device.instruction_set = "x86-64-v4";
  const auto comparisons = compare_runs(runs);
  EXPECT_EQ(comparisons[0].label, "FP32");
  EXPECT_EQ(comparisons[1].label, "BF16 mixed, emulated BF16");
  EXPECT_EQ(comparisons[1].baseline, nullptr);
  runs[1].device.instruction_set = "x86-64-v3";
  EXPECT_EQ(compare_runs(runs)[1].label, "BF16 mixed, x86-64-v3");
}

}  // namespace
}  // namespace mantissa::test
