// Every op against the scalar reference in every format, and against finite differences.
#include "core/numeric/random.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

constexpr std::array activations{Activation::Identity, Activation::Relu, Activation::LeakyRelu,
                                 Activation::Tanh};

constexpr auto fused_activations = std::span(activations).first<3>();

/// A gradient that a layer's ops claim: dx, for the sum of y times dy.
struct Claim {
  TensorId x, dx, y, dy;
};
using Claims = std::vector<Claim>;

Claims add_linear(OpBench& bench, Format format, Index rows, Index inputs, Index outputs) {
  const auto pair = [&](Shape shape) {
    return std::pair(bench.tensor(shape), bench.tensor(shape));
  };
  const auto [x, dx] = pair({rows, 1, 1, inputs});
  const auto [w, dw] = pair({outputs, 1, 1, inputs});
  const auto [b, db] = pair({.c = outputs});
  const auto [y, dy] = pair({rows, 1, 1, outputs});
  bench.add(op::MatMul{x, w, y, rows, outputs, inputs, false, true, format, b});
  bench.add(op::MatMul{dy, w, dx, rows, inputs, outputs, false, false, format});
  bench.add(op::MatMul{dy, x, dw, outputs, inputs, rows, true, false, format});
  bench.add(op::ChannelSum{dy, db});
  return {{x, dx, y, dy}, {w, dw, y, dy}, {b, db, y, dy}};
}

Shape windowed(Shape input, Window window, Index channels) {
  return {input.n, window.output_extent(input.h), window.output_extent(input.w), channels};
}

/// A layer's input and output, with their gradients.
Claim add_ends(OpBench& bench, Shape input, Shape output) {
  return {bench.tensor(input), bench.tensor(input), bench.tensor(output), bench.tensor(output)};
}

Claims add_convolution(OpBench& bench, Format format, Shape input, Index filters, Window window) {
  const Claim ends = add_ends(bench, input, windowed(input, window, filters));
  const TensorId w = bench.tensor({filters, window.size, window.size, input.c});
  const TensorId dw = bench.tensor({filters, window.size, window.size, input.c});
  bench.add(op::Convolve{op::ConvResult::Output, ends.x, w, ends.y, window, format});
  bench.add(op::Convolve{op::ConvResult::Input, ends.dx, w, ends.dy, window, format});
  bench.add(op::Convolve{op::ConvResult::Filter, ends.x, dw, ends.dy, window, format});
  return {ends, {w, dw, ends.y, ends.dy}};
}

Claims add_activation(OpBench& bench, Shape shape, Activation kind) {
  const Claim ends = add_ends(bench, shape, shape);
  bench.add(op::Activate{kind, ends.x, ends.y});
  bench.add(op::ActivateBackward{kind, ends.y, ends.dy, ends.dx});
  return {ends};
}

Claims add_batch_norm(OpBench& bench, Shape shape, Activation kind, DType parameters) {
  const Claim ends = add_ends(bench, shape, shape);
  const auto each = [&](DType type) { return bench.tensor({.c = shape.c}, type, 0.2, 1); };
  const op::NormTerms terms{each(bench.wide()), each(bench.wide()), each(parameters),
                            each(parameters), kind};
  const op::NormalizeBackward back{terms,   ends.x,           ends.dy,
                                   ends.dx, each(parameters), each(parameters)};
  bench.add(op::BatchStatistics{ends.x, terms.mean, terms.variance});
  bench.add(op::Normalize{terms, ends.x, ends.y});
  bench.add(back);
  bench.add(op::TrackStatistics{terms.mean, terms.variance, each(parameters), each(parameters),
                                bench.tensor({}, DType::F64), shape.pixels()});
  return {
      ends, {terms.gamma, back.dgamma, ends.y, ends.dy}, {terms.beta, back.dbeta, ends.y, ends.dy}};
}

Claims add_max_pool(OpBench& bench, Shape input, Window window) {
  const Shape output = windowed(input, window, input.c);
  const Claim ends = add_ends(bench, input, output);
  const TensorId choice = bench.tensor(output, DType::U8, 0, 200);
  bench.add(op::MaxPool{window, ends.x, ends.y, choice});
  bench.add(op::MaxPoolBackward{window, choice, ends.dy, ends.dx});
  return {ends};
}

Claims add_average_pool(OpBench& bench, Shape input) {
  const Claim ends = add_ends(bench, input, {input.n, 1, 1, input.c});
  bench.add(op::AveragePool{ends.x, ends.y});
  bench.add(op::AveragePoolBackward{ends.dy, ends.dx});
  return {ends};
}

Claims add_losses(OpBench& bench, Index rows) {
  using enum op::LossKind;
  constexpr double scale = 8;
  Claims claims;
  for (const auto kind : {CrossEntropy, SquaredError, Real, Fake}) {
    const Shape shape{rows, 1, 1, kind == Real || kind == Fake ? 1 : 7};
    const Claim ends{bench.tensor(shape, bench.type(), -6, 6), bench.tensor(shape),
                     bench.tensor({}, DType::F64), bench.tensor({}, DType::F64, scale, scale)};
    const TensorId target = kind == CrossEntropy   ? bench.tensor({.n = rows}, DType::I32, 0, 7)
                            : kind == SquaredError ? bench.tensor(shape, DType::F64)
                                                   : no_tensor;
    bench.add(op::Loss{kind, ends.x, target, bench.control({scale}), ends.y, ends.dx});
    claims.push_back(ends);
  }
  return claims;
}

void add_update(OpBench& bench, const OptimizerRule& rule, bool master) {
  op::Update update{rule, {ScaleMode::Static, 4}, bench.control({4, 0.0371, 6})};
  const DType kept = master ? bench.wide() : bench.type();
  for (const Shape shape : {Shape{.c = 3}, Shape{50, 3, 3, 77}}) {
    update.slots.push_back(
        {bench.tensor(shape), bench.tensor(shape), master ? bench.tensor(shape, kept) : no_tensor,
         rule.beta1 > 0 ? bench.tensor(shape, kept) : no_tensor,
         rule.kind == OptimizerKind::Adam ? bench.tensor(shape, kept, 0.1, 1) : no_tensor});
  }
  bench.add(update);
}

class Ops : public ::testing::TestWithParam<Format> {
 protected:
  static void check(const std::function<void(OpBench&)>& build) {
    OpBench bench(GetParam());
    build(bench);
    bench.expect_matches_reference();
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Ops,
                         ::testing::Values(Format::FP64, Format::FP32, Format::TF32, Format::FP16,
                                           Format::BF16),
                         [](const auto& entry) {
                           return std::string(mantissa::info(entry.param).name);
                         });

TEST_P(Ops, Linear) {
  // Single elements, odd tails, several tiles each way, and a sum that is split.
  for (const Shape size :
       {Shape{1, 1, 1}, Shape{7, 13, 5}, Shape{530, 29, 203}, Shape{21, 2100, 70}}) {
    check([&](OpBench& bench) { add_linear(bench, GetParam(), size.n, size.h, size.w); });
  }
}

TEST_P(Ops, Convolution) {
  struct Case {
    Shape input;
    Index filters;
    Window window;
  };
  for (const Case& each :
       {Case{{3, 9, 7, 1}, 5, {3, 1, 1}}, Case{{2, 8, 8, 3}, 9, {4, 2, 1}},
        Case{{5, 13, 11, 35}, 26, {3, 1, 1}}, Case{{2, 10, 9, 6}, 1, {1, 2, 0}},
        Case{{2, 11, 12, 3}, 4, {7, 2, 3}}, Case{{70, 2, 2, 4}, 3, {3, 1, 1}},
        Case{{1, 71, 90, 45}, 2, {4, 2, 1}}, Case{{1, 50, 200, 30}, 2, {3, 1, 1}}}) {
    SCOPED_TRACE(each.input.elements());
    check([&](OpBench& bench) {
      add_convolution(bench, GetParam(), each.input, each.filters, each.window);
    });
  }
}

TEST_P(Ops, ConvolutionOnSeededRandomShapes) {
  for (Index trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const RandomStream random(0, Draw::Shapes, trial);
    const Index size = 1 + random.below(0, 5);
    const Window window{size, 1 + random.below(1, 3), random.below(2, size)};
    const Shape input{1 + random.below(3, 4), size + random.below(4, 9), size + random.below(5, 9),
                      1 + random.below(6, 12)};
    check([&](OpBench& bench) {
      add_convolution(bench, GetParam(), input, 1 + random.below(7, 30), window);
    });
  }
}

TEST_P(Ops, Elementwise) {
  const Shape shape{3, 41, 37, 9};
  for (const Activation kind : activations)
    check([&](OpBench& bench) { add_activation(bench, shape, kind); });
  check([&](OpBench& bench) {
    bench.add(op::Add{bench.tensor(shape), bench.tensor(shape), bench.tensor(shape)});
    bench.add(op::Convert{bench.tensor(shape, DType::U8, 0, 256), bench.tensor(shape), 127.5, -1});
    bench.add(op::Convert{bench.tensor(shape, DType::F64), bench.tensor(shape)});
    bench.add(op::Convert{bench.tensor({.c = 5}, DType::F32), bench.tensor({.c = 5})});
  });
}

TEST_P(Ops, BatchNorm) {
  for (const Shape shape : {Shape{2, 3, 3, 1}, Shape{9, 23, 19, 11}, Shape{40, 1, 1, 700}}) {
    for (const Activation kind : fused_activations) {
      check([&](OpBench& bench) { add_batch_norm(bench, shape, kind, bench.wide()); });
    }
    check([&](OpBench& bench) { add_batch_norm(bench, shape, Activation::Relu, bench.type()); });
  }
}

TEST_P(Ops, Pooling) {
  for (const Shape shape : {Shape{2, 7, 5, 3}, Shape{9, 30, 28, 19}}) {
    check([&](OpBench& bench) { add_max_pool(bench, shape, {2, 2, 0}); });
    check([&](OpBench& bench) { add_max_pool(bench, shape, {3, 2, 1}); });
    check([&](OpBench& bench) { add_average_pool(bench, shape); });
  }
}

TEST_P(Ops, Losses) {
  check([](OpBench& bench) { add_losses(bench, 33); });
}

TEST_P(Ops, Updates) {
  for (const OptimizerRule rule : {OptimizerRule{OptimizerKind::Adam, 0.5, 0.99, 1e-3, 0.1},
                                   OptimizerRule{OptimizerKind::Sgd, 0.75},
                                   OptimizerRule{OptimizerKind::Sgd, 0, 0, 0, 0.125}}) {
    for (const bool master : {false, true}) {
      check([&](OpBench& bench) { add_update(bench, rule, master); });
    }
  }
}

TEST_P(Ops, ActivationsAndPoolingPassNaNOn) {
  for (const Index length : {4, 64}) {  // The scalar tail, and the vector loop.
    for (Index place = 0; place < 4; ++place) {
      OpBench bench(GetParam());
      std::vector<Claim> layers{add_max_pool(bench, {1, 2, 2, length}, {2, 2, 0}).front()};
      for (const Activation kind : activations) {
        layers.push_back(add_activation(bench, {.c = 4 * length}, kind).front());
      }
      for (const Claim& layer : layers) bench.values(layer.x)[place * length + 1] = not_a_number;
      const Values results = bench.run();
      for (const Claim& layer : layers) {
        const auto& y = results[layer.y];
        EXPECT_EQ(std::count_if(y.begin(), y.end(), [](double v) { return std::isnan(v); }), 1);
      }
    }
  }
}

TEST(Gradients, AgreeWithFiniteDifferences) {
  OpBench bench(Format::FP64);
  const Shape shape{2, 5, 6, 3};
  std::vector<Claims> layers{add_linear(bench, Format::FP64, 3, 5, 4),
                             add_convolution(bench, Format::FP64, shape, 4, {3, 1, 1}),
                             add_convolution(bench, Format::FP64, shape, 2, {4, 2, 1}),
                             add_max_pool(bench, shape, {2, 2, 0}),
                             add_max_pool(bench, shape, {3, 2, 1}),
                             add_average_pool(bench, shape),
                             add_losses(bench, 5)};
  for (const Activation kind : activations) {
    layers.push_back(add_activation(bench, shape, kind));
  }
  for (const Activation kind : fused_activations) {
    layers.push_back(add_batch_norm(bench, shape, kind, DType::F64));
  }
  for (const Claims& layer : layers) {
    SCOPED_TRACE(&layer - layers.data());
    for (const Claim& claim : layer) bench.expect_gradient(claim.x, claim.dx, claim.y, claim.dy);
  }
}

}  // namespace
}  // namespace mantissa::test
