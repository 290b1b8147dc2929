// The kernels' source and the libraries' descriptors, against the scalar reference.
#include "tests/cuda/stand_in_gpus.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

bool needs_engines(const OpFamily& family) {
  return family.name == "linear" || family.name == "convolution";
}

class GpuOps : public ::testing::TestWithParam<Format> {};

INSTANTIATE_TEST_SUITE_P(StandIn, GpuOps, ::testing::ValuesIn(checked_formats), format_name);

TEST_P(GpuOps, KernelsMatchTheReferenceInEitherOrderOfThreads) {
  for (const auto& [mode, gpu] : {std::pair("", SmallGpu), std::pair("backwards", Hopper)}) {
    SCOPED_TRACE(mode);
    const StandInGpus gpus(mode);
    const auto backend = StandInGpus::open(gpu);
    for (const OpFamily& family : op_families()) {
      if (!needs_engines(family)) expect_matches_reference(family, GetParam(), *backend);
    }
    expect_nan_passes_on(GetParam(), *backend);
  }
}

TEST_P(GpuOps, MatmulsMatchTheReferenceNativeOrEmulated) {
  const StandInGpus gpus;
  for (const StandInGpu gpu : {Ampere, Turing}) {
    const auto backend = StandInGpus::open(gpu);
    if (gpu == Turing && backend->info().is_native(GetParam())) continue;
    for (const OpFamily& family : op_families()) {
      if (needs_engines(family)) expect_matches_reference(family, GetParam(), *backend);
    }
  }
}

TEST(GpuGradients, AgreeWithFiniteDifferences) {
  const StandInGpus gpus;
  expect_gradients_match_finite_differences(*StandInGpus::open(SmallGpu));
}

/// With no choice of engines on record, and none left behind.
void expect_convolutions_match(const std::string& mode, Format format, StandInGpu gpu = SmallGpu) {
  SCOPED_TRACE(mode);
  const StandInGpus gpus(mode);
  const auto backend = StandInGpus::open(gpu);
  const TempFolder cache;
  const ScopedVariable fresh("XDG_CACHE_HOME", cache.path());
  const OpFamily family{"convolution",
                        {[](OpCase& ops) {
                           add_convolution(ops, {37, 7, 5, 3}, 5, {3, 1, 1});
                         },
                         [](OpCase& ops) {
                           add_convolution(ops, {1, 5, 5, 9}, 70, {4, 2, 1});
                         },
                         [](OpCase& ops) {
                           add_convolution(ops, {5, 8, 8, 12}, 132, {4, 2, 1});
                         },
                         [](OpCase& ops) {
                           add_convolution(ops, {7, 6, 5, 15}, 9, {3, 1, 1}, 3);
                         },
                         [](OpCase& ops) {
                           add_convolution(ops, {3, 6, 5, 16}, 136, {3, 2, 1}, 2);
                         }}};
  expect_matches_reference(family, format, *backend);
}

TEST_P(GpuOps, ConvolutionsWithoutTensorCoresMatchTheReference) {
  expect_convolutions_match("no-tensor-cores", GetParam());
  if (GetParam() == Format::FP32) expect_convolutions_match("large-tiles backwards", GetParam());
}

TEST_P(GpuOps, ABatchThatExceedsTheWorkspaceIsConvolvedInParts) {
  const ScopedVariable little("MANTISSA_CUDA_WORKSPACE", "16KiB");
  expect_convolutions_match("", GetParam());
  if (GetParam() == Format::TF32) expect_convolutions_match("no-tensor-cores", GetParam());
  if (GetParam() == Format::BF16) expect_convolutions_match("", GetParam(), Turing);
}

}  // namespace
}  // namespace mantissa::test
