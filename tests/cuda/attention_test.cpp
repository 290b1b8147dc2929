// Which kernel attention gets, from real cuDNN's heuristics, and what it then computes.
#include "core/backend/memory_plan.hpp"
#include "tests/cuda/run_gaps.hpp"
#include "tests/cuda/stand_in_gpus.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

using Mask = AttentionCase::Mask;

constexpr AttentionCase usual_attention{2, 2, 2, 128, 128, 64, 64, Mask::Causal};

/// For the op and for its gradient.
std::vector<EngineChoice> attention_engines(const AttentionCase& sizes, Format format,
                                            Backend& gpu) {
  OpCase ops(format);
  add_attention(ops, sizes);
  Program program = ops.program();
  const auto state = gpu.allocate(program.tensors.back().offset + program.tensors.back().bytes());
  plan_arena(program, gpu);
  const auto arena = gpu.allocate(program.arena_bytes);
  return gpu.prepare_steps(program, *state, *arena)->engines();
}

class GpuAttention : public ::testing::Test {
 protected:
  void SetUp() override {
    const StandInGpus gpus;
    const std::string libraries = StandInGpus::open(SmallGpu)->info().libraries;
    if (cudnn_minor(libraries) < 19) GTEST_SKIP() << "Attention does not use " << libraries;
  }

  /// Whose the op and its gradient are, such as `cuDNN Mantissa`.
  static std::string makers(const AttentionCase& sizes, StandInGpu gpu = Ampere,
                            Format format = Format::FP16, const std::string& mode = "plan-only") {
    const StandInGpus gpus(mode);
    const TempFolder cache;
    const ScopedVariable fresh("XDG_CACHE_HOME", cache.path());
    std::string names;
    for (const EngineChoice& choice : attention_engines(sizes, format, *StandInGpus::open(gpu))) {
      EXPECT_EQ(choice.tensor_cores, choice.engine.starts_with("cuDNN"));
      names += (names.empty() ? "" : " ") + choice.engine.substr(0, choice.engine.find(' '));
    }
    return names;
  }

  static std::string fault_in(const AttentionCase& sizes, Format format, Backend& gpu) {
    OpCase ops(format);
    add_attention(ops, sizes);
    return ops.compare(gpu, run_reference).fault;
  }
};

TEST_F(GpuAttention, IsCudnnsInSixteenBitsFromAmpereOn) {
  for (const StandInGpu gpu : {A100, Ampere, Ada, Hopper, Blackwell}) {
    for (const Format format : {Format::FP16, Format::BF16}) {
      for (const AttentionCase& sizes :
           {usual_attention, AttentionCase{3, 3, 3, 197, 197, 64, 64},
            AttentionCase{1, 8, 2, 33, 300, 128, 128},
            AttentionCase{4, 2, 2, 128, 128, 32, 32, Mask::None, 0, false},
            AttentionCase{5, 1, 1, 2, 2, 8, 16, Mask::Causal}})
        EXPECT_EQ(makers(sizes, gpu, format), "cuDNN cuDNN")
            << +gpu << ", " << sizes.keys << " keys";
    }
  }
}

TEST_F(GpuAttention, CudnnCompilesItsKernels) {
  EXPECT_EQ(makers(usual_attention, Ampere, Format::BF16, "plan-only compiles"), "cuDNN cuDNN");
}

TEST_F(GpuAttention, IsMantissasOwnWhereCudnnsDoesNotFit) {
  constexpr const char* own = "Mantissa Mantissa";
  EXPECT_EQ(makers(usual_attention, Turing), own);
  EXPECT_EQ(makers(usual_attention, Ampere, Format::TF32), own);
  EXPECT_EQ(makers(usual_attention, Ampere, Format::FP16, "plan-only cudnn-9.11"), own);
  EXPECT_EQ(makers(usual_attention, Ampere, Format::FP16, "plan-only no-tensor-cores"), own);
  EXPECT_EQ(makers({2, 2, 2, 64, 64, 64, 64, Mask::Boolean}), own);
  EXPECT_EQ(makers({2, 2, 2, 64, 64, 64, 64, Mask::Causal, 0.1}), own);
  EXPECT_EQ(makers({2, 2, 2, 64, 64, 20, 20}), own);
  EXPECT_EQ(makers({2, 2, 2, 64, 64, 136, 136}), own);
  EXPECT_EQ(makers({2, 2, 2, 1, 64, 64, 64}), own);
  EXPECT_EQ(makers({2, 2, 2, 192, 192, 64, 64}, Hopper), "cuDNN Mantissa");
  EXPECT_EQ(makers({4, 2, 2, 64, 64, 32, 32}, Hopper), "cuDNN Mantissa");
  {
    const ScopedVariable little("MANTISSA_CUDA_WORKSPACE", "64KiB");
    EXPECT_EQ(makers(usual_attention), "cuDNN Mantissa");
  }
  const ScopedVariable off("MANTISSA_CUDNN_ATTENTION", "0");
  EXPECT_EQ(makers(usual_attention), own);
}

// Three heads of 17 queries have log sums that are aligned only at every fourth example.
TEST_F(GpuAttention, AGradientThatExceedsTheWorkspaceRunsInParts) {
  const StandInGpus gpus;
  const ScopedVariable little("MANTISSA_CUDA_WORKSPACE", "600KiB");
  const auto gpu = StandInGpus::open(Ampere);
  for (const bool is_batch_first : {true, false}) {
    const AttentionCase sizes{11, 3, 3, 17, 17, 8, 8, Mask::Causal, 0, is_batch_first};
    EXPECT_EQ(attention_engines(sizes, Format::FP16, *gpu).at(1).parts, 3);
    EXPECT_EQ(fault_in(sizes, Format::FP16, *gpu), "");
  }
}

TEST_F(GpuAttention, AMaskThatIsOffByOneShows) {
  for (const std::string mode : {"", "late-mask"}) {
    const StandInGpus gpus(mode);
    const auto gpu = StandInGpus::open(Ampere);
    for (const Format format : {Format::FP16, Format::BF16})
      EXPECT_EQ(fault_in({1, 2, 2, 64, 64, 16, 16, Mask::Causal}, format, *gpu).empty(),
                mode.empty());
  }
}

TEST_F(GpuAttention, ARunRecordsItsEngineAndCountsItInTheShareOnTensorCores) {
  const StandInGpus gpus;
  Experiment experiment = gentle("vit", {"fp16"});
  experiment.settings.steps = 1;
  EXPECT_EQ(train_on("cuda", experiment).front().summary.tensor_core_share, 1);
  const RunRecord on_turing = train_on("cuda:1", experiment).front();
  EXPECT_THAT(on_turing.engines,
              ::testing::Contains(::testing::Field(&EngineChoice::engine, "Mantissa attention")));
  EXPECT_LT(on_turing.summary.tensor_core_share.value_or(1), 1);
}

TEST(OwnAttention, RoundsOnlyItsResultsInSixteenBits) {
  const StandInGpus gpus;
  const ScopedVariable off("MANTISSA_CUDNN_ATTENTION", "0");
  const auto gpu = StandInGpus::open(SmallGpu);
  for (const Format format : {Format::FP16, Format::BF16})
    expect_matches_reference(families_named({"attention"}).front(), format, *gpu);
}

}  // namespace
}  // namespace mantissa::test
