// Where low precision bites, with the results that PyTorch gives.
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

TensorId constant(OpBench& bench, DType type, double value, Shape shape = {}) {
  const TensorId id = bench.tensor(shape, type);
  std::fill(bench.values(id).begin(), bench.values(id).end(), stored_as(type, value));
  return id;
}

UpdateControl control_in(const std::vector<double>& values) {
  return *reinterpret_cast<const UpdateControl*>(values.data());
}

TEST(Numerics, SmallUpdatesAreLostInBf16WithoutAMasterCopy) {
  for (const bool master : {false, true}) {
    OpBench bench(Format::BF16);
    const op::UpdateSlot slot{constant(bench, DType::BF16, 1), constant(bench, DType::BF16, -1),
                              master ? constant(bench, DType::F32, 1) : no_tensor};
    const op::Update update{{OptimizerKind::Sgd, 0}, {}, bench.control({1, 6e-4}), {slot}};
    for (int step = 0; step < 100; ++step) bench.add(update);
    EXPECT_EQ(bench.run()[slot.weight][0], master ? 1.0625 : 1);
  }
}

TEST(Numerics, AdamsEpsilonVanishesInFp16) {
  for (const double epsilon : {1e-8, 1e-3}) {
    OpBench bench(Format::FP16);
    const op::UpdateSlot slot{constant(bench, DType::F16, 1), constant(bench, DType::F16, 1e-3),
                              no_tensor, constant(bench, DType::F16, 0),
                              constant(bench, DType::F16, 0)};
    const op::Update update{{.epsilon = epsilon}, {}, bench.control({1, 1e-3}), {slot}};
    bench.add(update);
    const TensorValues results = bench.run();
    EXPECT_EQ(results[slot.second_moment][0], 0);
    EXPECT_EQ(std::isfinite(results[slot.weight][0]), epsilon == 1e-3);
    EXPECT_EQ(control_in(results[update.control]).non_finite_weights, epsilon == 1e-3 ? 0 : 1);
  }
}

TEST(Numerics, OneBadGradientSkipsTheWholeUpdateUnlessThereIsNoScale) {
  for (const ScaleMode mode : {ScaleMode::None, ScaleMode::Static, ScaleMode::Dynamic}) {
    for (const double bad : {infinity, not_a_number}) {
      OpBench bench(Format::FP16);
      const Shape large{.c = 40'000};
      const op::Update update{{OptimizerKind::Sgd, 0},
                              {mode, 64},
                              bench.control({64, 64}),
                              {{constant(bench, DType::F32, 1), constant(bench, DType::F16, 1)},
                               {bench.tensor(large, DType::F32), bench.tensor(large)}}};
      bench.values(update.slots[1].gradient).back() = bad;
      bench.add(update);
      const TensorValues results = bench.run();
      const UpdateControl control = control_in(results[update.control]);
      EXPECT_EQ(results[update.slots[0].weight][0], mode == ScaleMode::None ? 0 : 1);
      EXPECT_EQ(control.updates, mode == ScaleMode::None ? 1 : 0);
      EXPECT_EQ(control.loss_scale, mode == ScaleMode::Dynamic ? 32 : 64);
    }
  }
}

TEST(Numerics, AHugeButFiniteGradientIsNotSkipped) {
  OpBench bench(Format::FP32);
  const op::Update update{{OptimizerKind::Sgd, 0},
                          {ScaleMode::Static, 1},
                          bench.control({1, 1e-30}),
                          {{constant(bench, DType::F32, 3), constant(bench, DType::F32, 1e30)}}};
  bench.add(update);
  EXPECT_NEAR(bench.run()[update.slots[0].weight][0], 2, 1e-6);
}

TEST(Numerics, TheDynamicScaleHalvesToItsFloorAndDoublesAfterCleanSteps) {
  const LossScale policy = LossScale::dynamic();
  UpdateControl control{policy.initial};
  EXPECT_EQ(control.loss_scale, 65536);
  for (int step = 0; step < 1999; ++step) advance(control, policy, 1);
  advance(control, policy, infinity);
  for (int step = 0; step < 1999; ++step) advance(control, policy, 1);
  EXPECT_EQ(control.loss_scale, 32768);
  advance(control, policy, 1);
  EXPECT_EQ(control.loss_scale, 65536);
  EXPECT_EQ(control.used_scale, 32768);
  for (int step = 0; step < 40; ++step) advance(control, policy, not_a_number);
  EXPECT_EQ(control.loss_scale, 1);
  control.loss_scale = 0.25;
  advance(control, policy, infinity);
  EXPECT_EQ(control.loss_scale, 0.25);
}

TEST(Numerics, ALargeLogitInFp16GivesAFiniteLoss) {
  for (const double logit : {30.0, 60000.0}) {
    OpBench bench(Format::FP16);
    const op::Loss loss{LossKind::Fake,    constant(bench, DType::F16, logit), no_tensor,
                        bench.control({}), bench.tensor({}, DType::F64),       bench.tensor({})};
    bench.add(loss);
    const TensorValues results = bench.run();
    EXPECT_NEAR(results[loss.loss][0], logit, 1e-5);
    EXPECT_EQ(results[loss.gradient][0], 1);
  }
}

TEST(Numerics, AnInfinitySpoilsOnlyItsOwnChannelsStatistics) {
  OpBench bench(Format::FP16);
  const Shape channels{.c = 4};
  const op::BatchStatistics batch{constant(bench, DType::F16, 1, {1, 20, 20, 4}),
                                  bench.tensor(channels, DType::F32),
                                  bench.tensor(channels, DType::F32)};
  const op::TrackStatistics track{batch.mean,
                                  batch.variance,
                                  constant(bench, DType::F32, 0, channels),
                                  constant(bench, DType::F32, 1, channels),
                                  constant(bench, DType::F64, 0),
                                  400};
  bench.values(batch.x)[1] = infinity;
  bench.add(batch);
  bench.add(track);
  const TensorValues results = bench.run();
  EXPECT_THAT(results[track.running_mean], ElementsAre(0.1F, infinity, 0.1F, 0.1F));
  EXPECT_THAT(results[track.running_variance], ElementsAre(0.9F, ::testing::IsNan(), 0.9F, 0.9F));
}

TEST(Numerics, VarianceSurvivesALargeMean) {
  OpBench bench(Format::FP32);
  const op::BatchStatistics batch{bench.tensor({50, 30, 30, 1}, DType::F32, 9999, 10001),
                                  bench.tensor({}), bench.tensor({})};
  bench.add(batch);
  EXPECT_NEAR(bench.run()[batch.variance][0], 1.0 / 3, 0.005);
}

}  // namespace
}  // namespace mantissa::test
