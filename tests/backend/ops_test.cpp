// Every op against the scalar reference in every format, and against finite differences.
#include "core/numeric/random.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

class Ops : public ::testing::TestWithParam<Format> {};

INSTANTIATE_TEST_SUITE_P(Cpu, Ops, ::testing::ValuesIn(checked_formats), format_name);

TEST_P(Ops, MatchTheReference) {
  for (const OpFamily& family : op_families()) expect_matches_reference(family, GetParam(), cpu());
}

TEST_P(Ops, ConvolutionOnSeededRandomShapes) {
  for (Index trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const RandomStream random(0, Draw::Shapes, trial);
    const Index size = 1 + random.below(0, 5);
    const Window window{size, 1 + random.below(1, 3), random.below(2, size)};
    const Index groups = trial % 3 == 0 ? 2 + random.below(8, 3) : 1;
    const Shape input{1 + random.below(3, 4), size + random.below(4, 9), size + random.below(5, 9),
                      groups * (1 + random.below(6, 12))};
    OpBench bench(GetParam());
    add_convolution(bench, input, groups * (1 + random.below(7, 30)), window, groups);
    add_depthwise(bench, input, window);
    bench.expect_matches_reference();
  }
}

TEST_P(Ops, OblongAndDilatedWindowsOnSeededRandomShapes) {
  for (Index trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const RandomStream random(1, Draw::Shapes, trial);
    const auto slide = [&](Index draw) {
      Slide own{1 + random.below(draw, 4), 1 + random.below(draw + 1, 4), 0,
                1 + random.below(draw + 2, 4)};
      own.padding = random.below(draw + 3, own.span());
      return own;
    };
    const Window window{slide(10), slide(20)};
    const Shape input{1 + random.below(0, 3), window.y.span() + random.below(1, 9),
                      window.x.span() + random.below(2, 9), 1 + random.below(3, 20)};
    OpBench bench(GetParam());
    add_convolution(bench, input, 1 + random.below(4, 30), window);
    add_depthwise(bench, input, window);
    bench.expect_matches_reference();
  }
}

// Several groups of panels, bands of rows, tiles of filters, and pixels that no tap reaches.
TEST_P(Ops, ConvolutionAcrossTheKernelsTiles) {
  for (const auto& [input, filters, window] :
       {std::tuple<Shape, Index, Window>{{7, 2, 3, 300}, 110, {3, 1, 1}},
        {{1, 70, 33, 40}, 9, {3, 2, 1}},
        {{2, 9, 9, 17}, 33, {2, 3, 0}},
        {{3, 3, 3, 9}, 7, {1, 1, 2}},
        {{1, 67, 1, 130}, 100, {1, 1, 0}},
        {{1, 130, 90, 3}, 5, {3, 1, 2}},
        {{1, 3, 300, 2}, 35, {2, 3, 3}}}) {
    OpBench bench(GetParam());
    add_convolution(bench, input, filters, window);
    bench.expect_matches_reference();
  }
}

TEST_P(Ops, ActivationsAndPoolingPassNaNOn) {
  expect_nan_passes_on(GetParam(), cpu());
}

TEST(Gradients, AgreeWithFiniteDifferences) {
  expect_gradients_match_finite_differences(cpu());
}

}  // namespace
}  // namespace mantissa::test
