// Comparisons from settings to folders: results, repeatability, stopping and refusals.
#include "core/experiments/comparison.hpp"

#include <thread>

#include "core/runs/run_folder.hpp"
#include "core/train/divergence.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

class Comparison : public ::testing::Test {
 protected:
  std::string refusal(const Settings& settings,
                      std::vector<std::string> precisions = {"fp32"}) const {
    const std::string message = refusal_of([&] { train({settings, precisions}, folder / "out"); });
    EXPECT_FALSE(fs::exists(folder / "out"));
    return message;
  }

  static std::string weights_of(const RunRecord& run) {
    return read_file(run.folder / "weights.safetensors");
  }

  TempFolder folder;
};

TEST_F(Comparison, EveryRecipeButPureFp16Learns) {
  Experiment experiment{{.model = "cnn",
                         .width = 8,
                         .data = "shapes",
                         .resolution = 16,
                         .batch = 32,
                         .steps = 150,
                         .eval_images = 300,
                         .learning_rate = 0.01,
                         .threads = 1},
                        {}};
  for (const Preset& preset : all_presets()) experiment.precisions.push_back(preset.recipe.name);
  for (const RunRecord& run : train(experiment, folder.path())) {
    SCOPED_TRACE(run.recipe.name);
    const bool is_native_bf16 =
        run.recipe.name.starts_with("bf16") && run.device.is_native(Format::BF16);
    EXPECT_EQ(run.emulated,
              run.recipe.name != "fp32" && run.recipe.name != "fp64" && !is_native_bf16);
    if (run.recipe.name == "fp16-pure") {
      EXPECT_EQ(run.summary.status, Status::Diverged);
      EXPECT_THAT(run.summary.reason, HasSubstr("weight"));
    } else {
      EXPECT_EQ(run.summary.status, Status::Finished);
      EXPECT_GT(run.summary.quality.accuracy, 0.6);
    }
  }
}

TEST_F(Comparison, TinyFitsItsTable) {
  const RunRecord run = train({{.model = "tiny", .epochs = 5}, {"fp32"}}, folder.path()).front();
  EXPECT_EQ(run.summary.metrics.steps, 5 * (50'000 / 64));
  EXPECT_LT(run.summary.quality.test_error, 0.1 * run.steps.front().main.loss);
}

TEST_F(Comparison, TheSameBitsComeInAnyOrder) {
  for (const char* model : {"cnn", "dcgan"}) {
    Experiment experiment = small_experiment(model, {"fp32", "fp16"});
    experiment.settings.width = 24;  // wide enough to be split between threads
    const auto first = train(experiment, folder.path());
    experiment.precisions = {"fp16", "bf16", "fp32"};
    const auto second = train(experiment, folder.path());
    EXPECT_EQ(losses_of(first[0]), losses_of(second[2]));
    EXPECT_TRUE(weights_of(first[1]) == weights_of(second[0]));
    EXPECT_EQ(first[0].samples.pixels, second[2].samples.pixels);
    EXPECT_NEAR(first[0].steps[0].main.loss, first[1].steps[0].main.loss, 0.01);
    EXPECT_NE(first[0].steps[0].main.loss, first[1].steps[0].main.loss);
    experiment.settings.seed = 1;
    EXPECT_NE(losses_of(train(experiment, folder.path())[2]), losses_of(first[0]));
  }
}

TEST_F(Comparison, Tf32RoundsItsOperands) {
  const auto runs = train(small_experiment("mlp", {"fp64", "fp32", "tf32"}), folder.path());
  const auto error = [&](int run) {
    return std::abs(runs[run].steps[0].main.loss - runs[0].steps[0].main.loss);
  };
  EXPECT_GT(error(2), 20 * error(1));
  EXPECT_LT(error(2), 1e-3);
}

TEST_F(Comparison, AScaleThatIsTooHighSkipsWithoutDiverging) {
  Experiment experiment = small_experiment("mlp", {"fp16"});
  experiment.settings.steps = 60;
  experiment.settings.loss_scale = parse_loss_scale("1e9");
  const RunRecord run = train(experiment, folder.path()).front();
  EXPECT_EQ(run.summary.status, Status::Finished);
  EXPECT_EQ(run.summary.metrics.skipped_steps, 60);
}

TEST_F(Comparison, AForwardOverflowEndsAsDivergedAtTheScalesFloor) {
  Experiment experiment = small_experiment("mlp", {"fp32", "fp16"});
  SmallRun source(experiment);
  std::vector<double> huge = source.weights()[0];
  for (double& weight : huge) weight *= 1e6;
  source.train_state.write_parameter(0, source.items(0), huge);
  save_weights(source.train_state, folder / "huge.safetensors");
  experiment.settings.weights = folder / "huge.safetensors";
  experiment.settings.steps = 100;
  const auto runs = train(experiment, folder.path());
  EXPECT_EQ(runs[0].summary.status, Status::Finished);
  EXPECT_EQ(runs[1].summary.status, Status::Diverged);
  EXPECT_LT(runs[1].steps.size(), 70U);
  EXPECT_EQ(runs[1].steps.back().main.loss_scale, 1);
}

TEST(Divergence, TakesFiftyHopelessStepsInARow) {
  DivergenceWatch watch(Task::Generation, LossScale::dynamic());
  const StepMetrics healthy{1, {1, 1}, {1, 1}};
  const StepMetrics hopeless{1, {1, 1}, {not_a_number, 1}};
  for (int step = 0; step < 99; ++step)
    ASSERT_FALSE(watch.add(step == 49 ? healthy : hopeless, false));
  EXPECT_TRUE(watch.add(hopeless, false));
}

class AtStep final : public Observer {
 public:
  AtStep(Index step, std::function<void()> act) : step_(step), act_(std::move(act)) {}
  void stepped(std::size_t run, const StepMetrics& metrics) override {
    if (run == 0 && metrics.step == step_) act_();
  }

 private:
  Index step_;
  std::function<void()> act_;
};

TEST_F(Comparison, StopKeepsEveryFinishedStepAndItsWeights) {
  Experiment experiment = small_experiment("cnn", {"fp32", "fp16"});
  experiment.settings.steps = 3;
  const RunRecord whole = train(experiment, folder / "whole").front();
  experiment.settings.steps = 1000;
  Control control;
  AtStep observer(3, [&] { control.stop(); });
  train_comparison(experiment, folder / "stopped", control, observer);
  const auto runs = open_runs(folder / "stopped");
  EXPECT_EQ(runs[0].summary.status, Status::Stopped);
  EXPECT_EQ(runs[1].summary.status, Status::Stopped);
  EXPECT_EQ(losses_of(runs[0]), losses_of(whole));
  EXPECT_TRUE(weights_of(runs[0]) == weights_of(whole));
}

TEST_F(Comparison, ProgressFollowsTheRunsThatGoOn) {
  struct Watcher : Observer {
    void stepped(std::size_t run, const StepMetrics& metrics) override {
      if (run == 0) step = metrics.step;
    }
    void progressed(const Progress& progress) override {
      EXPECT_LE(progress.steps_done, step);
      last = progress;
    }
    Index step = 0;
    Progress last;
  } watcher;
  Control control;
  train_comparison(small_experiment("mlp", {"fp32", "fp16-pure"}), folder.path(), control, watcher);
  EXPECT_EQ(to_text(watcher.last), "step 6/6, 0 s left");
}

TEST(Control, ItsClockStandsStillDuringAPause) {
  constexpr std::chrono::milliseconds pause(20);
  Control control;
  const auto lag = [&] {
    const auto real = Control::Clock::now();
    return real - control.now();
  };
  // On a busy machine a pause may be over before it is met, so there are several.
  for (int attempt = 0; attempt < 100 && lag() < pause; ++attempt) {
    control.pause();
    const std::jthread later([&] {
      std::this_thread::sleep_for(pause);
      control.resume();
    });
    EXPECT_TRUE(control.proceed());
    EXPECT_FALSE(control.is_paused());
  }
  EXPECT_GT(lag(), pause / 2);
  control.stop();
  control.resume();
  EXPECT_FALSE(control.proceed());
}

TEST_F(Comparison, ARunThatCannotSaveFailsWhileTheOthersGoOn) {
  Control control;
  AtStep observer(2, [&] { fs::remove_all(folder / "fp32"); });
  const auto runs =
      train_comparison(small_experiment("mlp", {"fp32", "bf16"}), folder.path(), control, observer);
  EXPECT_EQ(runs[0].summary.status, Status::Failed);
  EXPECT_THAT(runs[0].summary.reason, HasSubstr("Cannot write"));
  EXPECT_EQ(runs[1].summary.status, Status::Finished);
}

TEST_F(Comparison, BadSettingsAreRefusedWithARemedyBeforeAnythingIsWritten) {
  EXPECT_THAT(refusal({.model = "vgg"}), AllOf(HasSubstr("vgg"), HasSubstr("dcgan")));
  EXPECT_THAT(refusal({}, {"fp32", "fp12"}), AllOf(HasSubstr("fp12"), HasSubstr("bf16-pure")));
  EXPECT_THAT(refusal({}, {}), HasSubstr("at least one"));
  EXPECT_THAT(refusal({.model = "dcgan", .resolution = 28}), HasSubstr("such as 32"));
  EXPECT_THAT(refusal({.resolution = 7}), HasSubstr("8 or more"));
  EXPECT_THAT(refusal({.resolution = 100'000}), HasSubstr("1 to 8192"));
  EXPECT_THAT(refusal({.data = "shapes", .batch = 50'001}), HasSubstr("50000 or less"));
  EXPECT_THAT(refusal({.data = "no/such/place"}), HasSubstr("neither built in nor a folder"));
  EXPECT_THAT(refusal({.model = "tiny", .data = "shapes"}), HasSubstr("synthetic-table"));
  EXPECT_THAT(refusal({.depth = 3}), HasSubstr("use mlp"));
  EXPECT_THAT(refusal({.momentum = 0.9}), HasSubstr("use sgd"));
  EXPECT_THAT(refusal({.learning_rate = not_a_number}), HasSubstr("learning rate"));
  EXPECT_THAT(refusal({.device = "cuda"}), HasSubstr("no GPU to use"));
  EXPECT_THAT(refusal({.width = 65536, .resolution = 8192, .batch = 50'000}),
              HasSubstr("more than any memory"));
  EXPECT_THAT(refusal({.resolution = 4096, .batch = 5000}), HasSubstr("is free"));
}

TEST_F(Comparison, TheBatchThatARefusalNamesIsTheLargestThatFits) {
  Settings settings{.data = "shapes",
                    .batch = 500,
                    .steps = 1,
                    .eval_images = 0,
                    .threads = 2,
                    .memory_limit = 20 << 20};
  const std::string message = refusal(settings);
  const Index fits = std::stol(message.substr(message.find("batch of ") + 9));
  settings.batch = fits + 1;
  EXPECT_THAT(refusal(settings), HasSubstr("the limit is 20.0 MiB"));
  settings.batch = fits;
  EXPECT_EQ(train({settings, {"fp32"}}, folder.path()).front().summary.status, Status::Finished);
}

TEST_F(Comparison, AnUnwritableFolderIsRefused) {
  write_file(folder / "file", "kept");
  for (const fs::path& out : {folder / "file", folder / "file/below", fs::path("/proc/runs")}) {
    EXPECT_THAT(refusal_of([&] { train(small_experiment("tiny", {"fp32"}), out); }),
                HasSubstr("Cannot save runs in"));
  }
  EXPECT_EQ(read_file(folder / "file"), "kept");
}

}  // namespace
}  // namespace mantissa::test
