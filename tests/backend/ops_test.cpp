// Every op against the scalar reference in every format, and against finite differences.
#include "core/backend/loader.hpp"
#include "core/numeric/random.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

class Ops : public ::testing::TestWithParam<Format> {
 protected:
  /// BF16 is also checked in the ways that this processor would not choose.
  static void expect_right(const OpCase& ops) {
    EXPECT_EQ(ops.compare(cpu(), run_reference).fault, "");
    if (GetParam() != Format::BF16) return;
    for (const CpuBf16 arithmetic : {CpuBf16::Emulated, CpuBf16::Modelled})
      EXPECT_EQ(ops.compare(*open_cpu(3, arithmetic), run_reference).fault, "");
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Ops, ::testing::ValuesIn(checked_formats), format_name);

TEST_P(Ops, MatchTheReference) {
  for (const OpFamily& family : op_families()) expect_matches_reference(family, GetParam(), cpu());
}

TEST_P(Ops, MatmulsOnSeededRandomShapes) {
  for (Index trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const RandomStream random(2, Draw::Shapes, trial);
    // One of the three is long enough for several tiles, bands or slabs.
    const auto extent = [&](Index axis) {
      return 1 + random.below(axis, trial % 3 == axis ? 1200 : 70);
    };
    OpBench bench(GetParam());
    add_linear(bench, extent(0), extent(1), extent(2));
    add_batched_matmul(bench, 3, extent(0) % 40 + 1, extent(1) % 40 + 1, extent(2));
    op::MatMul activated = std::get<op::MatMul>(bench.program().instructions.front().op);
    activated.activation = Activation::LeakyRelu;
    bench.add(activated);
    expect_right(bench);
  }
}

// Heads inside wider rows, at odd offsets and strides too. What lies around a result must stay.
TEST_P(Ops, BatchedMatmulsOnViews) {
  for (Index trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const RandomStream random(3, Draw::Shapes, trial);
    Index draw = 0;
    const auto extent = [&](Index axis) {
      return 1 + random.below(draw++, trial % 4 == axis ? 600 : 20);
    };
    OpBench bench(GetParam());
    op::MatMul op{.rows = extent(0),
                  .columns = extent(1),
                  .depth = extent(2),
                  .transpose_a = random.below(draw++, 2) == 1,
                  .transpose_b = random.below(draw++, 2) == 1,
                  .compute_format = GetParam(),
                  .batches = 6};
    const auto view = [&](Index rows, Index columns, bool is_transposed) {
      if (is_transposed) std::swap(rows, columns);
      const Index offset = random.below(draw++, 3);
      const Index line = offset + 3 * columns + random.below(draw++, 3);
      return std::pair(bench.tensor({2, 1, rows, line}),
                       Walk(std::array<Index, 4>{2, 3, rows, columns}, {0, 1, 2, 3},
                            {.strides = {rows * line, columns, line, 1}, .offset = offset}));
    };
    std::tie(op.a, op.a_walk) = view(op.rows, op.depth, op.transpose_a);
    std::tie(op.b, op.b_walk) = view(op.depth, op.columns, op.transpose_b);
    std::tie(op.out, op.out_walk) = view(op.rows, op.columns, false);
    bench.add(op);
    expect_right(bench);
  }
}

// Parts of several images, bands of rows, groups of panels, and a pointwise sum that is split.
TEST_P(Ops, AConvolutionsStatisticsAreThoseOfItsOutput) {
  for (const auto& [input, filters, window] :
       {std::tuple<Shape, Index, Window>{{41, 2, 3, 300}, 210, {3, 1, 1}},
        {{2, 130, 90, 3}, 5, {3, 1, 1}},
        {{3, 20, 19, 24}, 300, {1, 1, 0}},
        {{5, 3, 3, 1500}, 70, {1, 1, 0}}}) {
    OpBench bench(GetParam());
    const auto each = [&, c = filters] { return bench.tensor({.c = c}, bench.wide()); };
    const op::Convolve fused{op::ConvResult::Output,
                             bench.tensor(input),
                             bench.tensor({filters, window.y.size, window.x.size, input.c}),
                             bench.tensor({input.n, input.h, input.w, filters}),
                             window,
                             GetParam(),
                             each(),
                             each()};
    bench.add(fused);
    const TensorValues got = bench.run();
    TensorValues wanted = got;
    run_reference({bench.program().tensors,
                   {{op::BatchStatistics{fused.output, fused.mean, fused.variance}}}},
                  wanted);
    for (Index c = 0; c < filters; ++c) {
      const double variance = wanted[fused.variance][c];
      ASSERT_NEAR(got[fused.mean][c], wanted[fused.mean][c], 1e-6 * std::sqrt(variance));
      ASSERT_NEAR(got[fused.variance][c], variance, 1e-5 * variance);
    }
  }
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
    expect_right(bench);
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
    expect_right(bench);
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
    expect_right(bench);
  }
}

TEST_P(Ops, ActivationsAndPoolingPassNaNOn) {
  expect_nan_passes_on(GetParam(), cpu());
}

// The tolerance of the other tests is a share of the largest value, which would hide the tails.
TEST(Activations, AreAccurateInFp32FarIntoTheirTails) {
  for (const Activation kind :
       {Activation::Gelu, Activation::GeluTanh, Activation::Silu, Activation::Sigmoid}) {
    OpBench bench(Format::FP32);
    const op::Activate op{kind, bench.tensor({.c = 4001}, DType::F32, -8, 8),
                          bench.tensor({.c = 4001})};
    std::ranges::copy(std::array{-1e4, 1e4, -0x1p100, 0x1p100}, bench.values(op.x).begin());
    bench.add(op);
    const std::vector<double> got = bench.run()[op.y];
    for (std::size_t i = 0; i < got.size(); ++i) {
      const double x = bench.values(op.x)[i];
      const double wanted = with_activation(
          kind, [=]<Activation chosen>(ActivationKind<chosen>) { return activate<chosen>(x); });
      // FP32 rounds the exponent, and that error grows with it.
      const double exponent = std::min(100.0, std::abs(std::log(std::abs(wanted / x))));
      ASSERT_NEAR(got[i], wanted, (6e-7 + 2e-7 * exponent) * std::abs(wanted))
          << to_text(kind) << x;
    }
  }
}

// The op has about 128 tasks, and each partial sum has its place whichever thread takes it.
TEST(ThreadPool, AnyNumberOfThreadsRunsEachTaskOnce) {
  OpBench bench(Format::FP32);
  const op::ChannelSum op{bench.tensor({2100, 1, 1, 1000}), bench.tensor({.c = 1000})};
  bench.add(op);
  const auto sums_with = [&](int threads) {
    return run_guarded(*open_cpu(threads), bench.program(), bench.values())[op.sum];
  };
  const std::vector<double> alone = sums_with(1);
  for (const int threads : {2, 7, 140}) EXPECT_EQ(sums_with(threads), alone) << threads;
}

TEST(Gradients, AgreeWithFiniteDifferences) {
  expect_gradients_match_finite_differences(cpu());
}

}  // namespace
}  // namespace mantissa::test
