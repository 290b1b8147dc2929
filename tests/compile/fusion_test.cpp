// Fused ops against their parts, and residual blocks' outputs that are computed again.
#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/compile/passes.hpp"
#include "core/planner/planner.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

/// Each fused op's parts, by their numbers in `Op`.
std::map<std::vector<std::size_t>, Index> fusions_in(const Program& program) {
  std::map<std::vector<std::size_t>, Index> counts;
  for (const Instruction& instruction : program.instructions) {
    std::vector<std::size_t> kinds;
    kinds.reserve(instruction.parts.size());
    for (const FusedPart& part : instruction.parts) kinds.push_back(part.op.index());
    if (instruction.phase == Phase::Forward && !kinds.empty()) ++counts[kinds];
  }
  return counts;
}

template <class... Kinds>
auto fusion(Index count) {
  return ::testing::Pair(ElementsAre(Op(Kinds{}).index()...), count);
}

Program step_of(const Settings& settings) {
  return plan_experiment({settings, {"bf16"}}, cpu()).compiled.front().step.program;
}

TEST(FuseOps, MergesWhatOnlyPassesThroughMemory) {
  using ::testing::UnorderedElementsAre;
  EXPECT_THAT(fusions_in(step_of({.model = "resnet18", .data = "shapes", .resolution = 64})),
              UnorderedElementsAre(fusion<op::Convolve, op::BatchStatistics>(20),
                                   fusion<op::Normalize, op::Add, op::Activate>(8)));
  EXPECT_THAT(fusions_in(step_of({.model = "mlp", .depth = 3, .data = "shapes"})),
              ElementsAre(fusion<op::MatMul, op::Activate>(3)));
  // GELU's gradient reads its input.
  EXPECT_THAT(fusions_in(step_of({.model = "vit", .data = "shapes"})), ::testing::IsEmpty());
}

/// A convolution keeps its statistics, since their own op sums them in another order.
Program with_statistics_fused(const Program& fused) {
  Program program = unfused(fused);
  for (const Instruction& instruction : fused.instructions) {
    if (instruction.parts.empty() || !std::holds_alternative<op::Convolve>(instruction.op))
      continue;
    const TensorId output = std::get<op::Convolve>(instruction.op).output;
    const auto first = std::ranges::find_if(program.instructions, [&](const Instruction& each) {
      return access_of(each.op).writes.front() == output;
    });
    *first = instruction;
    program.instructions.erase(first + 1);
  }
  return program;
}

TEST(FuseOps, ThePartsGiveTheSameBitsInTheSameArena) {
  const TempFolder folder;
  write_file(folder / "mine.json", R"({"layers": [
    {"type": "conv", "out": 6, "kernel": 3}, "leaky_relu",
    {"type": "residual", "layers": [{"type": "conv", "out": 6, "kernel": 1}, "batch_norm"]}, "leaky_relu",
    {"type": "residual", "layers": [{"type": "conv", "out": 6, "kernel": 1}, "batch_norm"]},
    {"type": "linear", "out": 21}, "tanh", {"type": "linear", "out": "classes"}]})");
  for (const std::string& model :
       {(folder / "mine.json").string(), std::string(every_layer_model)}) {
    for (const char* precision : {"fp32", "fp16", "bf16"}) {
      Experiment experiment = small_experiment(model, {precision});
      if (model != every_layer_model) experiment.settings.width = 0;
      experiment.settings.loss_scale = LossScale{ScaleMode::Static, 8};
      SmallRun fused(experiment);
      CompiledModel apart = fused.train_state.compiled();
      ASSERT_FALSE(fusions_in(apart.step.program).empty());
      apart.step.program = with_statistics_fused(apart.step.program);
      TrainState state(apart, cpu(), fused.setup.settings.learning_rate);
      initialise_weights(state, 0);
      const double loss = fused.step().main.loss;
      state.batch() = fused.train_state.batch();
      ASSERT_TRUE(state.begin_step(always));
      EXPECT_EQ(state.finish_step().metrics.main.loss, loss) << model << " " << precision;
      for (std::size_t i = 0; i < fused.parameters().size(); ++i)
        EXPECT_EQ(state.read_parameter(i, fused.items(i)), fused.weights()[i]);
    }
  }
}

/// Two stages of residual blocks, with a pool between them.
std::string tower(const TempFolder& folder, const std::string& activation, int pool) {
  const std::string stage = fmt::format(
      R"({{"type": "conv", "out": 16, "kernel": 1}}, "batch_norm", {{"type": "repeat", "times": 6, "layers": [
          {{"type": "residual", "activation": "{}", "layers": [{{"type": "conv", "out": 16, "kernel": 1}}, "batch_norm"]}}]}})",
      activation);
  const fs::path file = folder / "tower.json";
  write_file(file, fmt::format(R"({{"layers": [{0}, {{"type": "max_pool", "kernel": {1}}}, {0},
                                  {{"type": "linear", "out": "classes"}}]}})",
                               stage, pool));
  return file;
}

// Activation checkpointing keeps each block's input, so it computes none of them again.
TEST(RecomputeResiduals, ChangesNoBit) {
  const TempFolder folder;
  for (const std::string activation : {"relu", "silu", "identity"}) {
    const std::string model = tower(folder, activation, 1);
    Experiment experiment{{.model = model, .data = "shapes", .resolution = 32, .batch = 8},
                          {"bf16"}};
    SmallRun dropped(experiment);
    experiment.settings.recompute = Recompute::Blocks;
    SmallRun kept(experiment);
    EXPECT_THAT(dropped.train_state.compiled().memory.recomputed,
                ::testing::Contains(HasSubstr("sum")));
    EXPECT_EQ(dropped.step().main.loss, kept.step().main.loss);
    EXPECT_TRUE(dropped.weights() == kept.weights()) << model;
  }
}

// The first stage would come back in BF16, where FP8 keeps a byte and a bit of each value.
TEST(RecomputeResiduals, IsLeftOutWhereItSavesNothing) {
  const TempFolder folder;
  const auto recomputes = [&](int pool, const char* precision) {
    const Settings settings{.model = tower(folder, "relu", pool), .data = "shapes"};
    return plan_experiment({settings, {precision}}, cpu()).compiled.front().recomputes_residuals;
  };
  EXPECT_TRUE(recomputes(1, "fp8"));
  EXPECT_FALSE(recomputes(8, "fp8"));
}

TEST(RecomputeResiduals, ResNetsTakeUnderTwoThirdsOfPyTorchsMemory) {
  for (const char* model : {"resnet18", "resnet50"}) {
    const auto bytes_in = [&](PlannedFramework framework) {
      const Experiment experiment{{.model = model,
                                   .data = "shapes",
                                   .resolution = 224,
                                   .batch = 64,
                                   .device = "cpu",
                                   .threads = 2},
                                  {"fp32"}};
      return static_cast<double>(
          Planner(experiment, {.framework = framework}).plan().recipes.at(0).memory.total());
    };
    EXPECT_LE(bytes_in(PlannedFramework::Mantissa), 0.65 * bytes_in(PlannedFramework::PyTorch));
  }
}

}  // namespace
}  // namespace mantissa::test
