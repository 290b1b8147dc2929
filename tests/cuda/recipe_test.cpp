// Transformers and each part of the training recipe, inside the captured graph and across a resume.
#include "core/base/files.hpp"
#include "core/experiments/comparison.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/cuda/run_gaps.hpp"
#include "tests/cuda/stand_in_gpus.hpp"
#include "tests/support/stopper.hpp"

namespace mantissa::test {
namespace {

struct RecipePart {
  const char* name;
  const char* model;
  void (*apply)(Settings&);
  bool changes_losses = true;  ///< Explicit attention does so only through other dropout masks.
};

std::vector<RecipePart> recipe_parts() {
  const auto as_it_is = [](Settings&) {};
  const auto explicit_attention = [](Settings& s) { s.attention = AttentionKind::Explicit; };
  const auto recompute = [](Settings& s) { s.recompute = Recompute::Blocks; };
  return {{"gpt", "gpt", as_it_is, false},
          {"vit", "vit", as_it_is, false},
          {"gpt_explicit", "gpt", explicit_attention, false},
          {"vit_explicit", "vit", explicit_attention, false},
          {"dropout", dropout_model, as_it_is, false},
          {"dropout_explicit", dropout_model, explicit_attention},
          {"dropout_recompute", dropout_model, recompute, false},
          {"recompute", "vit", recompute, false},
          {"adamw", "vit",
           [](Settings& s) {
             s.optimizer = OptimizerKind::AdamW;
             s.momentum = 0;
             s.weight_decay = 5;
             s.decay = Decay::Matrices;
           }},
          {"warmup_cosine", "vit",
           [](Settings& s) {
             s.warmup = 4;
             s.schedule = Schedule::Cosine;
           }},
          {"clip_norm", "vit", [](Settings& s) { s.clip_norm = 0.25; }},
          {"accumulate", "gpt", [](Settings& s) { s.accumulate = 2; }},
          {"freeze", "vit", [](Settings& s) { s.freeze = "patches,*.norm1,*.qkv.bias"; }},
          {"augment", "vit", [](Settings& s) { s.augment = "flip,crop"; }}};
}

class RecipeParts : public ::testing::TestWithParam<RecipePart> {
 protected:
  /// In FP16, the loss scale starts too high, and soon grows again.
  static Experiment plain(const std::string& precision) {
    Experiment experiment = gentle(GetParam().model, {precision});
    experiment.settings.steps = 10;
    experiment.settings.learning_rate = 0.01;
    experiment.settings.eval_images = 0;
    experiment.settings.probe_every = 0;
    if (precision == "fp16")
      experiment.settings.loss_scale = LossScale{ScaleMode::Dynamic, 0x1p19, 2};
    return experiment;
  }

  static Experiment with_part(const std::string& precision) {
    Experiment experiment = plain(precision);
    GetParam().apply(experiment.settings);
    return experiment;
  }

  StandInGpus gpus;
};

INSTANTIATE_TEST_SUITE_P(StandIn, RecipeParts, ::testing::ValuesIn(recipe_parts()),
                         [](const auto& entry) { return entry.param.name; });

// A step number or a rate that the capture froze would show from the third step on.
TEST_P(RecipeParts, TrainAsOnTheCpu) {
  const RunRecord got = train_on("cuda", with_part("fp64")).front();
  EXPECT_EQ(got.summary.status, Status::Finished) << got.summary.reason;
  EXPECT_LT(largest_gap(got, train_on("cpu", with_part("fp64")).front()), tolerance_of(got.recipe));
  const double effect = largest_gap(got, train_on("cpu", plain("fp64")).front());
  EXPECT_EQ(effect > tolerance_of(got.recipe), GetParam().changes_losses) << effect;
}

TEST_P(RecipeParts, SkipTheCpusStepsInFp16AndResumeToTheSameBits) {
  const TempFolder folder;
  Experiment experiment = with_part("fp16");
  experiment.settings.device = "cuda";
  const RunRecord whole = train(experiment, folder / "whole").front();
  EXPECT_LT(largest_gap(whole, train_on("cpu", experiment).front()), tolerance_of(whole.recipe));
  const auto is_skipped = [](const StepMetrics& step) { return step.main.skipped; };
  EXPECT_THAT(std::count_if(whole.steps.begin(), whole.steps.end(), is_skipped),
              AllOf(::testing::Gt(0), ::testing::Le(6)));

  Stopper stopper(3);
  train_comparison(experiment, folder / "cut", stopper.control, stopper);
  Stopper never;
  resume_runs(open_runs(folder / "cut"), never.control, never);
  EXPECT_THAT(never.steps, AllOf(::testing::Gt(2), ::testing::Le(7)));
  EXPECT_EQ(largest_gap(open_runs(folder / "cut").front(), whole), 0);
  EXPECT_TRUE(read_file(folder / "cut/fp16/weights.safetensors") ==
              read_file(whole.folder / "weights.safetensors"));
}

}  // namespace
}  // namespace mantissa::test
