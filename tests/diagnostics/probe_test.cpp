// Probes measure what they claim to, and leave a run as it was.
#include "core/base/files.hpp"
#include "core/diagnostics/histogram.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

RunRecord probed(Experiment experiment, Index every = 3) {
  const TempFolder folder;
  experiment.settings.probe_every = every;
  return train(experiment, folder.path()).front();
}

TEST(Probes, ChangeNeitherARunsBitsNorItsMemory) {
  for (const char* model : {"cnn", "dcgan"}) {
    const TempFolder folder;
    Experiment experiment = small_experiment(model, {"fp16", "bf16-pure"});
    experiment.settings.rounding = Rounding::Stochastic;
    experiment.settings.probe_every = 0;
    const std::vector<RunRecord> plain = train(experiment, folder / "plain");
    experiment.settings.probe_every = 2;
    const std::vector<RunRecord> watched = train(experiment, folder / "watched");
    for (std::size_t run = 0; run < plain.size(); ++run) {
      EXPECT_EQ(plain[run].probes.size(), 0);
      EXPECT_EQ(watched[run].probes.size(), 3);
      EXPECT_EQ(losses_of(watched[run]), losses_of(plain[run]));
      EXPECT_EQ(read_file(watched[run].folder / "weights.safetensors"),
                read_file(plain[run].folder / "weights.safetensors"));
      EXPECT_EQ(watched[run].summary.peak_bytes, plain[run].summary.peak_bytes);
    }
  }
}

TEST(Probes, GradientErrorFollowsTheFormatsPrecision) {
  const auto error = [](const char* model, const char* recipe) {
    return probed(small_experiment(model, {recipe})).probes.at(0).layers.back().gradient_error;
  };
  // For a generator, this holds only if the replay meets the updated discriminator.
  for (const char* model : {"tiny", "dcgan"}) {
    EXPECT_GT(error(model, "fp32"), 1e-9);
    EXPECT_LT(error(model, "fp32"), 1e-5);
  }
  EXPECT_LT(error("tiny", "tf32"), error("tiny", "bf16"));
  EXPECT_LT(error("tiny", "bf16"), error("tiny", "fp8"));
  EXPECT_LT(error("tiny", "fp8"), 0.3);
  EXPECT_TRUE(std::isnan(error("tiny", "fp64")));
}

TEST(Probes, CountWhatVanishedInALaterLayerAsFlushed) {
  Experiment experiment = small_experiment("mlp", {"fp16"});
  experiment.settings.loss_scale = LossScale{ScaleMode::Static, 0x1p-30};
  const LayerProbe first = probed(experiment).probes.at(0).layers.front();
  EXPECT_EQ(first.flushed_share, 1);
  EXPECT_EQ(first.gradient_error, 1);
  // The histogram is the replay's, so it shows what a better scale would save.
  EXPECT_EQ(shares_in_range(first.gradients, first.gradients.scale).flushed, 1);
  EXPECT_EQ(shares_in_range(first.gradients, 1024).flushed, 0);
  EXPECT_GT(shares_in_range(first.gradients, 0x1p40).overflowed, 0.99);
}

TEST(Probes, AReplayThatDoesNotFitIsLeftOutWithANote) {
  Experiment experiment = small_experiment("cnn", {"fp16"});
  experiment.settings.batch = 64;
  experiment.settings.memory_limit = probed(experiment).memory.peak.total() * 5 / 4;
  const RunRecord run = probed(experiment);
  EXPECT_THAT(run.summary.probe_note, HasSubstr("a replay in FP32 would not fit"));
  const LayerProbe& layer = run.probes.at(0).layers.at(0);
  EXPECT_TRUE(std::isnan(layer.gradient_error));
  EXPECT_GT(non_zero_count(layer.activations), 0);
}

TEST(Histograms, CountByExponent) {
  Histogram histogram =
      histogram_of(std::array{0.0, 1.0, -1.9, 8.0, 0x1p-20, 0x1p-26, not_a_number, 1e5});
  EXPECT_EQ(histogram.first_exponent, -26);
  EXPECT_EQ(histogram.counts.at(26), 2);
  EXPECT_EQ(histogram.zeros, 1);
  histogram.format = Format::FP16;
  const RangeShares shares = shares_in_range(histogram, 1);
  EXPECT_NEAR(shares.flushed, 1.0 / 7, 1e-12);
  EXPECT_NEAR(shares.subnormal, 1.0 / 7, 1e-12);
  EXPECT_NEAR(shares.overflowed, 2.0 / 7, 1e-3);
}

}  // namespace
}  // namespace mantissa::test
