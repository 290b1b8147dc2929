// Real cuDNN plans for six generations of GPU: no ordinary layer may fall onto a slow engine.
#include <fmt/core.h>

#include <regex>

#include "core/backend/convolution_problem.hpp"
#include "core/backend/memory_plan.hpp"
#include "core/models/catalogue.hpp"
#include "core/numeric/random.hpp"
#include "core/planner/planner.hpp"
#include "core/runs/tensor_cores.hpp"
#include "core/train/setup.hpp"
#include "core/train/train_state.hpp"
#include "tests/cuda/stand_in_gpus.hpp"

namespace mantissa::test {
namespace {

// The stand-in loses the GPU if any plan that is tried is not deterministic, or sums in 16 bits.
class Plans : public ::testing::TestWithParam<StandInGpu> {
 protected:
  /// The cuDNN 9.x that has a tensor-core engine for every case here. Older ones lack some, so
  /// they need only give a plan. Some later ones lack them for odd groups.
  static constexpr int complete_cudnn = 19;

  void expect_fast(const std::vector<EngineChoice>& engines, bool has_groups = false) const {
    static const std::regex naive(R"(cuDNN eng0(\D|$))");
    ASSERT_FALSE(engines.empty());
    const int version = cudnn_minor(gpu->info().libraries);
    if (version < complete_cudnn) return;
    for (const EngineChoice& choice : engines) {
      SCOPED_TRACE(choice.op + " in " + info(choice.format).name + ": " + choice.engine);
      EXPECT_FALSE(std::regex_search(choice.engine, naive));
      if (has_groups && version > complete_cudnn) continue;
      EXPECT_LE(choice.parts, 32);
      if (choice.engine.starts_with("cuBLASLt")) continue;  // The stand-in makes those up.
      const bool is_wide = choice.format == Format::FP32 || choice.format == Format::FP64;
      const bool is_native = gpu->info().is_native(choice.format);
      EXPECT_EQ(choice.notes, !is_native ? "emulated in FP32" : is_wide ? "" : "tensor cores");
      EXPECT_EQ(choice.tensor_cores, is_native && !is_wide);
    }
  }

  void expect_no_cliff(Settings settings, const std::vector<std::string>& precisions) const {
    const Takes takes = find_model(settings.model).takes;
    if (takes != Takes::Tables)
      settings.data = takes == Takes::Text ? generated_text_name : "shapes";
    for (const CompiledModel& plan : plan_experiment({settings, precisions}, *gpu).compiled) {
      SCOPED_TRACE(settings.model + " at " + std::to_string(settings.resolution) +
                   " px and batch " + std::to_string(settings.batch) + " in " + plan.recipe.name);
      std::vector<EngineChoice> engines = TrainState(plan, *gpu, 0).engines();
      std::erase_if(engines, [&](const EngineChoice& choice) {
        // The default sizes have 64 keys, for which Hopper's gradient is not trusted.
        const bool lacks_cudnn =
            GetParam() == Turing || size_of(storage_of(choice.format)) > 2 ||
            (GetParam() == Hopper && settings.width == 0 && choice.op.ends_with("backward"));
        return lacks_cudnn && choice.engine == "Mantissa attention";
      });
      expect_fast(engines);
      const Format format = plan.recipe.compute_format;
      if (is_for_tensor_cores(format) && gpu->info().is_native(format) &&
          cudnn_minor(gpu->info().libraries) >= complete_cudnn) {
        EXPECT_GE(tensor_core_share(engines).value_or(0), 0.95);
      }
    }
  }

  StandInGpus gpus{"plan-only"};
  TempFolder cache;
  ScopedVariable fresh{"XDG_CACHE_HOME", cache.path()};
  std::unique_ptr<Backend> gpu = StandInGpus::open(GetParam());
};

std::string architecture(const ::testing::TestParamInfo<StandInGpu>& entry) {
  return std::array{"", "sm75", "sm86", "sm90", "", "sm80", "sm89", "sm120"}.at(entry.param);
}

INSTANTIATE_TEST_SUITE_P(Cudnn, Plans,
                         ::testing::Values(Turing, A100, Ampere, Ada, Hopper, Blackwell),
                         architecture);

TEST_P(Plans, EveryModelAndRecipeAtItsDefaultSize) {
  EXPECT_EQ(gpu->info().is_native(Format::BF16), GetParam() != Turing);
  EXPECT_EQ(gpu->info().is_native(Format::TF32), GetParam() != Turing);
  std::vector<std::string> precisions;
  for (const Preset& preset : all_presets()) precisions.push_back(preset.recipe.name);
  for (const ModelEntry& model : all_models()) expect_no_cliff({.model = model.name}, precisions);
}

TEST_P(Plans, EveryModelAtItsLargestDefaultSize) {
  const std::vector<Settings> sizes{
      {.model = "tiny", .batch = 4096},
      {.model = "mlp", .resolution = 64, .batch = 4096},
      {.model = "cnn", .resolution = 64, .batch = 512},
      {.model = "cnn", .resolution = 256, .batch = 256},
      {.model = "cnn", .width = 128, .resolution = 128, .batch = 120},
      {.model = "dcgan", .resolution = 64, .batch = 512},
      {.model = "dcgan", .width = 128, .resolution = 128, .batch = 512},
      {.model = "dcgan", .width = 128, .resolution = 16, .batch = 16384},
      {.model = "resnet18", .resolution = 512, .batch = 64},
      {.model = "resnet50", .resolution = 224, .batch = 256},
      {.model = "efficientnet_b0", .resolution = 224, .batch = 256},
      {.model = "efficientnet_b3", .resolution = 300, .batch = 128},
      {.model = "gpt", .width = 768, .batch = 32, .heads = 12, .context = 1024},
      {.model = "vit", .width = 768, .resolution = 224, .batch = 256, .heads = 12, .patch = 16}};
  for (const ModelEntry& model : all_models()) {
    EXPECT_THAT(sizes, ::testing::Contains(::testing::Field(&Settings::model, model.name)));
  }
  for (const Settings& settings : sizes)
    expect_no_cliff(settings, {"fp32", "tf32", "fp16", "bf16"});
}

/// A convolution and its two gradients, on tensors that are never touched.
Program convolution_program(const Shape& input, Index filters, const Window& window, Index groups,
                            Format format) {
  const Shape filter{filters, window.y.size, window.x.size, input.c / groups};
  const Shape output{input.n, window.y.output_extent(input.h), window.x.output_extent(input.w),
                     filters};
  Program program;
  for (const Shape& shape : {input, filter, output}) {
    const Index offset = program.tensors.empty() ? 0
                                                 : program.tensors.back().offset +
                                                       program.tensors.back().padded_bytes();
    program.tensors.push_back(
        {"", storage_of(format), shape, Purpose::Activations, Space::State, offset});
  }
  for (const auto& [result, label] : {std::pair(op::ConvResult::Output, "output"),
                                      {op::ConvResult::Input, "input's gradient"},
                                      {op::ConvResult::Filter, "filter's gradient"}}) {
    program.instructions.push_back({op::Convolve{result, 0, 1, 2, window, format}, label});
  }
  return program;
}

struct Layer {
  Shape input;
  Index filters;
  Window window;
  Index groups = 1;
};

std::vector<Layer> odd_layers() {
  std::vector<Layer> layers{
      {{128, 56, 56, 10}, 10, {3, 1, 1}},    {{128, 56, 56, 34}, 34, {3, 1, 1}},
      {{512, 56, 56, 58}, 58, {3, 1, 1}},    {{128, 56, 56, 58}, 116, {1, 2, 0}},
      {{255, 113, 113, 35}, 64, {3, 2, 1}},  {{256, 112, 112, 64}, 21, {1, 1, 0}},
      {{64, 512, 512, 3}, 64, {7, 2, 3}},    {{64, 512, 512, 1}, 32, {5, 1, 2}},
      {{128, 56, 56, 48}, 48, {3, 1, 1}, 8}, {{256, 56, 56, 128}, 128, {3, 1, 1}, 32},
      {{512, 56, 56, 64}, 48, {3, 1, 1}, 8}, {{256, 28, 28, 240}, 240, {1, 1, 0}, 3},
      {{2, 2048, 2048, 32}, 32, {3, 1, 1}}};
  const RandomStream random(0, Draw::Weights, 0);
  Index draw = 0;
  const auto up_to = [&](Index max) {
    return 1 + static_cast<Index>(random.uniform(draw++, 0, static_cast<double>(max)));
  };
  while (layers.size() < 60) {
    const Index groups = up_to(2) == 1 ? 1 : 1 + up_to(15);
    const Index side = 6 + up_to(90);
    const Index size = 2 * up_to(3) - 1;
    layers.push_back({{up_to(256), side, side, groups * (1 + up_to(300 / groups))},
                      groups * up_to(300 / groups),
                      {size, up_to(2), size / 2},
                      groups});
  }
  return layers;
}

TEST_P(Plans, OddChannelCountsAndGroups) {
  for (const auto& [input, filters, window, groups] : odd_layers()) {
    SCOPED_TRACE(
        fmt::format("batch {}, {} px, {} to {} channels in {} groups, window {}, stride {}",
                    input.n, input.h, input.c, filters, groups, window.y.size, window.y.stride));
    for (const Format format : {Format::FP32, Format::TF32, Format::FP16, Format::BF16}) {
      Program program = convolution_program(input, filters, window, groups, format);
      const auto state = gpu->allocate(program[2].offset + program[2].padded_bytes());
      plan_arena(program, *gpu);
      const auto arena = gpu->allocate(program.arena_bytes);
      expect_fast(gpu->prepare_steps(program, *state, *arena)->engines(), groups > 1);
    }
  }
}

TEST(GpuPlans, ThoseForTheCataloguesGpuAreWithinAPercentOfThoseOnIt) {
  const StandInGpus gpus;
  for (const auto& [gpu, name] : {std::pair(Hopper, "h100"), std::pair(Turing, "t4")}) {
    for (const char* model : {"resnet50", "efficientnet_b0", "vit"}) {
      Experiment experiment{
          {.model = model, .resolution = 224, .device = "cuda:" + std::to_string(gpu)}};
      const CapacityPlan real = Planner(experiment, {}).plan();
      experiment.settings.gpu = name;
      const CapacityPlan described = Planner(experiment, {}).plan();
      for (std::size_t recipe = 0; recipe < real.recipes.size(); ++recipe) {
        const auto bytes = [&](const CapacityPlan& plan) {
          return static_cast<double>(plan.recipes[recipe].memory.total());
        };
        EXPECT_NEAR(bytes(described) / bytes(real), 1, 0.01) << model << " " << name;
      }
    }
  }
}

TEST(GpuPlans, OnlyMemoryLimitsTheBatchOfExplicitAttention) {
  const StandInGpus gpus;
  constexpr Index context = 1024;
  const Experiment experiment{{.model = "gpt",
                               .data = std::string(generated_text_name),
                               .batch = 8,
                               .device = "cuda:" + std::to_string(Hopper),
                               .heads = 4,
                               .context = context,
                               .attention = AttentionKind::Explicit},
                              {"bf16"}};
  const Index batch = Planner(experiment, {}).plan().recipes.at(0).max_batch;
  EXPECT_GT(batch * experiment.settings.heads * context * context, Index{1} << 31);
}

}  // namespace
}  // namespace mantissa::test
