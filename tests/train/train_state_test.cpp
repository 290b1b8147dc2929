// Whole steps: against PyTorch, against finite differences, and when they are stopped.
#include <nlohmann/json.hpp>

#include <cstring>
#include <fstream>

#include "core/train/evaluator.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

/// The same as in make_gan_values.py.
double pattern(Index key, Index i) {
  return static_cast<double>((31 * i * i + 7919 * i + 104729 * key) % 2039 - 1024) / 1024;
}

double digest(const std::vector<double>& values) {
  double sum = 0;
  for (Index i = 0; i < std::ssize(values); ++i) sum += values[i] * pattern(300, i);
  return sum;
}

void set_patterned_weights(SmallRun& run) {
  auto weights = run.weights();
  Index key = 0;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const Parameter& parameter = run.parameters()[index];
    if (!parameter.is_trained()) continue;
    std::vector<double>& values = weights[index];
    for (Index i = 0; i < std::ssize(values); ++i) {
      values[i] = (parameter.role == Role::Norm ? values[i] : 0) + pattern(key, i) / 8;
    }
    run.train_state.write_parameter(index, run.items(index), values);
    ++key;
  }
}

void set_patterned_batch(Batch& batch, Index step) {
  for (Index i = 0; i < std::ssize(batch.inputs); ++i) {
    batch.inputs[i] = static_cast<std::byte>(128 * pattern(100 + step, i) + 128);
  }
  std::vector<double> noise(batch.noise.size() / sizeof(float));
  for (Index i = 0; i < std::ssize(noise); ++i) noise[i] = pattern(200 + step, i);
  encode(DType::F32, noise, batch.noise.data());
}

// A smoothed target is a mix of the true label and all labels, and the loss is linear in the
// target.
TEST(TrainState, LabelSmoothingMixesTheLossesOfAllLabels) {
  const auto loss_of = [](double smoothing, std::int32_t label) {
    SmallRun run(
        {{.model = "mlp", .width = 8, .data = "shapes", .batch = 1, .label_smoothing = smoothing},
         {"fp64"}});
    std::memcpy(run.train_state.batch().targets.data(), &label, sizeof label);
    return run.step_on_loaded_batch().value_or(StepMetrics{}).main.loss;
  };
  double mean = 0;
  for (std::int32_t label = 0; label < 10; ++label) mean += loss_of(0, label) / 10;
  ASSERT_GT(std::abs(loss_of(0, 3) - mean), 1e-3);
  EXPECT_NEAR(loss_of(0.25, 3), 0.75 * loss_of(0, 3) + 0.25 * mean, 1e-14);
  for (const char* model : {"dcgan", "tiny"}) {
    EXPECT_THAT(refusal_of([&] {
                  const SmallRun run({{.model = model, .label_smoothing = 0.1}, {"fp32"}});
                }),
                HasSubstr("Label smoothing needs classes"));
  }
}

TEST(TrainState, GanStepsAgreeWithPyTorch) {
  const auto torch = nlohmann::json::parse(std::ifstream(MANTISSA_TESTS "/train/gan_values.json"));
  using Case = std::pair<const char*, double>;
  for (const auto& [precision, tolerance] : {Case{"fp64", 1e-9}, Case{"fp32", 1e-4}}) {
    SmallRun run({{.model = "dcgan", .width = 4, .data = "shapes", .batch = 4}, {precision}});
    set_patterned_weights(run);
    ASSERT_EQ(torch.at("losses").size(), 5U);
    Index step = 0;
    for (const auto& losses : torch.at("losses")) {
      set_patterned_batch(run.train_state.batch(), step++);
      const StepMetrics metrics = run.step_on_loaded_batch().value_or(StepMetrics{});
      EXPECT_NEAR(metrics.main.loss, losses[0], tolerance);
      EXPECT_NEAR(metrics.generator.loss, losses[1], tolerance);
    }
    const auto weights = run.weights();
    ASSERT_EQ(weights.size(), torch.at("state").size());
    for (std::size_t index = 0; index < weights.size(); ++index) {
      const std::string& name = run.parameters()[index].name;
      EXPECT_NEAR(digest(weights[index]), torch.at("state").at(name), tolerance) << name;
    }
    ASSERT_TRUE(run.train_state.infer(always));
    EXPECT_NEAR(digest(run.train_state.prediction(0)), torch.at("sample"), tolerance);
  }
}

TEST(TrainState, EveryModelsGradientAgreesWithFiniteDifferences) {
  constexpr double rate = 1e-6;
  constexpr double nudge = 1e-7;
  for (const char* model : {"tiny", "mlp", "cnn", "dcgan"}) {
    Experiment experiment = small_experiment(model, {"fp64"});
    experiment.settings.optimizer = OptimizerKind::Sgd;
    experiment.settings.learning_rate = rate;
    SmallRun run(experiment);
    const auto before = run.weights();
    run.step();
    const auto after = run.weights();
    for (std::size_t index = 0; index < before.size(); ++index) {
      const Parameter& parameter = run.parameters()[index];
      if (!parameter.is_trained()) continue;
      const std::size_t element = before[index].size() / 3;
      const auto loss_at = [&](double change) {
        auto weights = before;
        weights[index][element] += change;
        for (std::size_t i = 0; i < weights.size(); ++i)
          run.train_state.write_parameter(i, run.items(i), weights[i]);
        const StepMetrics metrics = run.step();
        return (parameter.name.starts_with("generator") ? metrics.generator : metrics.main).loss;
      };
      const double slope = (loss_at(nudge) - loss_at(-nudge)) / (2 * nudge);
      EXPECT_NEAR((before[index][element] - after[index][element]) / rate, slope,
                  1e-7 + 1e-3 * std::abs(slope))
          << model << " " << parameter.name;
    }
  }
}

TEST(TrainState, AStopAtAnyOpLeavesTheWeightsOfAWholeStep) {
  const Experiment experiment = small_experiment("cnn", {"fp32"});
  SmallRun whole(experiment);
  const auto before = whole.weights();
  whole.step();
  const std::size_t ops = whole.train_state.compiled().step.program.instructions.size();
  std::size_t abandoned = 0;
  for (std::size_t stop = 0; stop < ops; ++stop) {
    SmallRun run(experiment);
    const bool finished = run.try_step([&](std::size_t op) { return op < stop; }).has_value();
    abandoned += finished ? 0 : 1;
    EXPECT_EQ(run.weights(), finished ? whole.weights() : before) << "op " << stop;
  }
  EXPECT_GE(abandoned, ops - 3);
}

TEST(TrainState, LookingAtAModelDoesNotChangeIt) {
  for (const char* model : {"cnn", "dcgan"}) {
    SmallRun watched(small_experiment(model, {"bf16"}));
    SmallRun alone(small_experiment(model, {"bf16"}));
    for (int step = 0; step < 3; ++step) {
      EXPECT_EQ(watched.step().main.loss, alone.step().main.loss);
      EXPECT_TRUE(watched.train_state.infer(always));
    }
    EXPECT_EQ(watched.weights(), alone.weights());
  }
}

TEST(TrainState, EvaluationCountsEachExampleOnceAtAnyBatch) {
  std::vector<double> errors;
  for (const Index batch : {1, 8, 64}) {
    SmallRun run({{.model = "tiny", .batch = batch}, {"fp64"}});
    const auto evaluator =
        evaluator_for(run.train_state.compiled().model, *run.data, run.setup.data);
    errors.push_back(
        evaluator->evaluate(run.train_state, 21, always).value_or(Quality{}).test_error);
  }
  EXPECT_THAT(errors, ::testing::Each(::testing::DoubleNear(errors.front(), 1e-12)));
}

TEST(TrainState, InitialWeightsHavePyTorchsSpread) {
  const auto deviation = [](const std::vector<double>& values) {
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                     static_cast<double>(values.size()));
  };
  const SmallRun mlp({{.model = "mlp", .width = 64, .data = "shapes", .resolution = 10}, {"fp32"}});
  EXPECT_NEAR(deviation(mlp.weights()[0]), 1 / std::sqrt(3 * 300.0), 5e-4);
  const SmallRun gan({{.model = "dcgan", .data = "shapes"}, {"fp32"}});
  EXPECT_NEAR(deviation(gan.weights()[1]), 0.02, 3e-4);
}

}  // namespace
}  // namespace mantissa::test
