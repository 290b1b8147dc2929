#include "core/backend/self_test/op_cases.hpp"

namespace mantissa {
namespace {

constexpr Window oblong{{3, 2, 0}, {7, 1, 3}};
constexpr Window dilated{{3, 1, 2, 2}, {3, 2, 1, 3}};

Shape windowed(Shape input, Window window, Index channels) {
  return {input.n, window.y.output_extent(input.h), window.x.output_extent(input.w), channels};
}

/// A layer's input and output, with their gradients.
Claim add_ends(OpCase& ops, Shape input, Shape output) {
  return {ops.tensor(input), ops.tensor(input), ops.tensor(output), ops.tensor(output)};
}

void add_sum_and_conversions(OpCase& ops, Shape shape) {
  ops.add(op::Add{ops.tensor(shape), ops.tensor(shape), ops.tensor(shape)});
  ops.add(op::Convert{ops.tensor(shape, DType::U8, 0, 256), ops.tensor(shape), 127.5, -1});
  Shape rgb = shape;
  rgb.c = 3;
  ops.add(op::Convert{.x = ops.tensor(rgb, DType::U8, 0, 256),
                      .y = ops.tensor(rgb),
                      .divisors = {64, 128, 256},
                      .offsets = {-2, -1, 0.5}});
  ops.add(op::Convert{ops.tensor(shape, DType::F64), ops.tensor(shape)});
  ops.add(op::Convert{ops.tensor({.c = 5}, DType::F32), ops.tensor({.c = 5})});
}

void add_quantizers(OpCase& ops, Shape shape) {
  if (ops.format() == Format::FP64) return;  // No recipe mixes FP64 with another format.
  for (const Format format : {Format::E4M3, Format::E5M2, parse_format("e3m4")}) {
    // Values that are subnormal in the format, and values that E4M3 must saturate.
    for (const double size : {1e-3, format == Format::E4M3 ? 600.0 : 15.0}) {
      for (const bool scaled : {false, true}) {
        ops.add(op::Quantize{ops.tensor(shape, ops.type(), -size, size), ops.tensor(shape), format,
                             scaled});
      }
    }
  }
}

/// The steps are powers of two, so that they are exact and no back end's rounding can tip.
void add_rounded_update(OpCase& ops) {
  if (ops.format() == Format::FP64) return;
  op::Update update{{OptimizerKind::Sgd, 0.5}, {}, ops.control({1, 0x1p-6, 6}), {}, 5};
  const Format coarse = parse_format("e5m5");
  for (const Rounding rounding : {Rounding::Stochastic, Rounding::Nearest, Rounding::Kahan}) {
    for (const Format format : {coarse, format_of(ops.type())}) {
      const Shape shape{.c = 1003};
      const auto on_grid = [&] {
        const TensorId id = ops.tensor(shape, ops.type(), 0.25, 1);
        for (double& value : ops.values(id)) value = round_to(coarse, value);
        return id;
      };
      update.slots.push_back(
          {on_grid(), on_grid(), no_tensor, on_grid(), no_tensor, format, coarse, rounding});
      if (rounding == Rounding::Kahan) update.slots.back().compensation = on_grid();
    }
  }
  ops.add(update);
}

void add_update(OpCase& ops, const OptimizerRule& rule, bool master,
                const std::vector<Shape>& shapes) {
  op::Update update{rule, {ScaleMode::Static, 4}, ops.control({4, 0.0371, 6})};
  if (rule.kind == OptimizerKind::AdamW) update.clock = ops.clock({6, 0.75});
  const DType kept = master ? ops.wide() : ops.type();
  for (const Shape shape : shapes) {
    update.slots.push_back({ops.tensor(shape), ops.tensor(shape),
                            master ? ops.tensor(shape, kept) : no_tensor,
                            rule.beta1 > 0 ? ops.tensor(shape, kept) : no_tensor,
                            is_adam(rule.kind) ? ops.tensor(shape, kept, 0.1, 1) : no_tensor});
  }
  update.slots.front().decays = rule.kind != OptimizerKind::AdamW;
  ops.add(update);
}

/// A dynamic scale at which a gradient overflows, and then one that is due to double.
void add_scaled_updates(OpCase& ops) {
  for (const bool overflows : {true, false}) {
    const Shape shape{.c = 301};
    op::Update update{{}, {ScaleMode::Dynamic, 4, 3}, ops.control({4, 0.0371, 6, 2})};
    const TensorId weight = ops.tensor(shape);
    const TensorId gradient = ops.tensor(shape);
    if (overflows) ops.values(gradient).back() = HUGE_VAL;
    update.slots.push_back({weight, gradient, ops.tensor(shape, ops.wide()),
                            ops.tensor(shape, ops.wide()), ops.tensor(shape, ops.wide(), 0.1, 1)});
    ops.add(update);
  }
}

/// SiLU's input is a multiple of a half, at which no slope lies near a tie, and its gradient is a
/// power of two. So no back end's rounding can tip, and spoil the sums that follow.
void add_normalized_silu(OpCase& ops, Shape shape) {
  const Claim ends = add_ends(ops, shape, shape);
  const auto on_grid = [&](TensorId id, double step) {
    for (double& value : ops.values(id)) value = std::round(value / step) * step;
    return id;
  };
  const auto each = [&](double low, double high, double step = 0.5) {
    return on_grid(ops.tensor({.c = shape.c}, ops.wide(), low, high), step);
  };
  on_grid(ends.x, 0.5);
  on_grid(ends.dy, 0.5);
  const op::NormTerms terms{each(0, 0.5),   each(1, 1),       each(1, 2, 1),
                            each(0.5, 1.5), Activation::Silu, 0};
  ops.add(op::Normalize{terms, ends.x, ends.y});
  ops.add(op::NormalizeBackward{terms, ends.x, ends.dy, ends.dx, each(0, 1), each(0, 1)});
}

/// The norm's result is exact in FP32, so no back end's rounding of it can tip: the sum could
/// cancel all but that last place.
void add_residual_norms(OpCase& ops, Shape shape) {
  const auto on_grid = [&](Shape of, DType type, double low, double high) {
    const TensorId id = ops.tensor(of, type, low, high);
    for (double& value : ops.values(id)) value = std::round(value * 128) / 128;
    return id;
  };
  const auto each = [&](double low, double high) {
    return on_grid({.c = shape.c}, ops.wide(), low, high);
  };
  for (const Activation kind :
       {Activation::Relu, Activation::Identity, Activation::LeakyRelu, Activation::Silu}) {
    ops.add(op::Normalize{{each(0, 1), each(1, 1), each(1, 2), each(0, 1), kind, 0},
                          on_grid(shape, ops.type(), -1, 1),
                          ops.tensor(shape),
                          ops.tensor(shape)});
  }
}

using Builders = std::vector<OpFamily::Builder>;

Builders linear_cases() {
  Builders cases;
  // Aligned, single elements, odd tails, several tiles each way, and a sum that is split.
  for (const Shape size : {Shape{32, 64, 48}, Shape{1, 1, 1}, Shape{7, 13, 5}, Shape{530, 29, 203},
                           Shape{21, 2100, 70}}) {
    cases.emplace_back([=](OpCase& ops) { add_linear(ops, size.n, size.h, size.w); });
  }
  for (const Shape size : {Shape{6, 32, 32, 16}, Shape{3, 7, 5, 13}, Shape{2, 70, 203, 9}})
    cases.emplace_back(
        [=](OpCase& ops) { add_batched_matmul(ops, size.n, size.h, size.w, size.c); });
  return cases;
}

Builders convolution_cases() {
  struct Layer {
    Shape input;
    Index filters;
    Window window;
    Index groups = 1;
  };
  Builders cases;
  for (const Layer& each :
       {Layer{{4, 8, 8, 32}, 64, {3, 1, 1}}, Layer{{3, 9, 7, 1}, 5, {3, 1, 1}},
        Layer{{2, 8, 8, 3}, 9, {4, 2, 1}}, Layer{{5, 13, 11, 35}, 26, {3, 1, 1}},
        Layer{{2, 10, 9, 6}, 1, {1, 2, 0}}, Layer{{2, 11, 12, 3}, 4, {7, 2, 3}},
        Layer{{70, 2, 2, 4}, 3, {3, 1, 1}}, Layer{{1, 71, 90, 45}, 2, {4, 2, 1}},
        Layer{{1, 50, 200, 30}, 2, {3, 1, 1}}, Layer{{6, 16, 16, 3}, 32, {3, 1, 1}},
        Layer{{4, 8, 8, 32}, 64, {4, 2, 1}}, Layer{{3, 7, 6, 24}, 40, {1, 1, 0}},
        Layer{{3, 7, 6, 32}, 48, {3, 2, 1}, 2}, Layer{{3, 7, 6, 48}, 48, {3, 1, 1}, 8},
        Layer{{2, 9, 12, 16}, 24, oblong}, Layer{{2, 9, 12, 3}, 8, oblong},
        Layer{{2, 11, 13, 16}, 8, dilated}, Layer{{3, 11, 13, 2}, 5, dilated}}) {
    cases.emplace_back([=](OpCase& ops) {
      add_convolution(ops, each.input, each.filters, each.window, each.groups);
    });
  }
  return cases;
}

Builders depthwise_cases() {
  Builders cases;
  for (const auto& [shape, window] : {std::pair<Shape, Window>{{3, 9, 8, 40}, {3, 1, 1}},
                                      {{2, 11, 10, 328}, {5, 2, 2}},
                                      {{2, 9, 12, 3}, {7, 3, 3}},
                                      {{5, 2, 2, 16}, {5, 1, 2}},
                                      {{4, 40, 37, 11}, {2, 2, 0}},
                                      {{2, 9, 11, 24}, {3, 2, 1}},
                                      {{2, 10, 13, 58}, {3, 2, 0}},
                                      {{3, 7, 9, 34}, {3, 1, 0}},
                                      {{2, 13, 9, 10}, {5, 2, 1}},
                                      {{9, 17, 14, 6}, {5, 1, 3}},
                                      {{2, 6, 7, 5}, {3, 1, 1}},
                                      {{2, 9, 12, 10}, oblong},
                                      {{2, 11, 13, 6}, dilated}}) {
    cases.emplace_back([input = shape, slid = window](OpCase& ops) {
      add_depthwise(ops, input, slid);
      add_window_mean(ops, input, slid);
    });
  }
  return cases;
}

Builders broadcast_cases() {
  Builders cases;
  for (const Shape shape : {Shape{3, 11, 10, 24}, Shape{2, 7, 5, 3}, Shape{5, 1, 1, 328},
                            Shape{9, 30, 28, 19}, Shape{2, 23, 21, 58}, Shape{1, 47, 45, 132}}) {
    cases.emplace_back([=](OpCase& ops) {
      add_bias(ops, shape);
      add_gate(ops, shape);
      for (const Activation kind : {Activation::Relu, Activation::LeakyRelu, Activation::Silu})
        ops.add(
            op::AddBias{ops.tensor(shape), ops.tensor({.c = shape.c}), ops.tensor(shape), kind});
    });
  }
  return cases;
}

Builders activation_cases() {
  Builders cases;
  for (const Activation kind : all_activations) {
    cases.emplace_back([=](OpCase& ops) { add_activation(ops, {3, 41, 37, 9}, kind); });
  }
  std::reverse(cases.begin(), cases.end());  // The identity would be a poor quick check.
  return cases;
}

Builders batch_norm_cases() {
  Builders cases;
  for (const Shape shape : {Shape{6, 17, 15, 40}, Shape{2, 3, 3, 1}, Shape{9, 23, 19, 11},
                            Shape{40, 1, 1, 700}, Shape{5, 3, 3, 328}, Shape{4, 9, 7, 58}}) {
    cases.emplace_back(
        [=](OpCase& ops) { add_batch_norm(ops, shape, Activation::Relu, ops.type()); });
    for (const Activation kind : {Activation::Identity, Activation::Relu, Activation::LeakyRelu}) {
      cases.emplace_back([=](OpCase& ops) { add_batch_norm(ops, shape, kind, ops.wide()); });
    }
    cases.emplace_back([=](OpCase& ops) { add_normalized_silu(ops, shape); });
    cases.emplace_back([=](OpCase& ops) { add_residual_norms(ops, shape); });
  }
  return cases;
}

Builders pooling_cases() {
  Builders cases;
  for (const Shape shape : {Shape{3, 11, 10, 24}, Shape{2, 7, 5, 3}, Shape{9, 30, 28, 19},
                            Shape{2, 4, 6, 328}, Shape{2, 23, 21, 34}, Shape{2, 39, 37, 132}}) {
    cases.emplace_back([=](OpCase& ops) {
      add_max_pool(ops, shape, {2, 2, 0});
      add_max_pool(ops, shape, {3, 2, 1});
      add_max_pool(ops, shape, {{2, 1, 1, 2}, {3, 2, 0}});
      add_average_pool(ops, shape);
    });
  }
  return cases;
}

Builders update_cases() {
  constexpr OptimizerRule adam{OptimizerKind::Adam, 0.5, 0.99, 1e-3, 0.1};
  Builders cases;
  for (const OptimizerRule rule : {adam, OptimizerRule{OptimizerKind::Sgd, 0.75},
                                   OptimizerRule{OptimizerKind::Sgd, 0, 0, 0, 0.125},
                                   OptimizerRule{OptimizerKind::AdamW, 0.8, 0.95, 1e-3, 0.5, 20}}) {
    for (const bool master : {true, false}) {
      cases.emplace_back([=](OpCase& ops) {
        add_update(ops, rule, master, {{.c = 3}, {50, 3, 3, 77}});
      });
    }
  }
  cases.emplace_back(add_rounded_update);
  cases.emplace_back(add_scaled_updates);
  // More tensors than one kernel's arguments hold.
  cases.emplace_back(
      [=](OpCase& ops) { add_update(ops, adam, false, std::vector<Shape>(90, {.c = 101})); });
  return cases;
}

}  // namespace

Claims add_linear(OpCase& ops, Index rows, Index inputs, Index outputs) {
  const auto pair = [&](Shape shape) { return std::pair(ops.tensor(shape), ops.tensor(shape)); };
  const auto [x, dx] = pair({rows, 1, 1, inputs});
  const auto [w, dw] = pair({outputs, 1, 1, inputs});
  const auto [b, db] = pair({.c = outputs});
  const auto [y, dy] = pair({rows, 1, 1, outputs});
  ops.add(op::MatMul{x, w, y, rows, outputs, inputs, false, true, ops.format(), b});
  ops.add(op::MatMul{dy, w, dx, rows, inputs, outputs, false, false, ops.format()});
  ops.add(op::MatMul{dy, x, dw, outputs, inputs, rows, true, false, ops.format()});
  ops.add(op::ChannelSum{dy, db});
  return {{x, dx, y, dy}, {w, dw, y, dy}, {b, db, y, dy}};
}

Claims add_batched_matmul(OpCase& ops, Index batches, Index rows, Index columns, Index depth) {
  const Claim a = add_ends(ops, {batches, 1, rows, depth}, {batches, 1, rows, columns});
  const TensorId b = ops.tensor({batches, 1, depth, columns});
  const TensorId db = ops.tensor({batches, 1, depth, columns});
  ops.add(op::MatMul{a.x, b, a.y, rows, columns, depth, false, false, ops.format(), no_tensor,
                     batches});
  ops.add(op::MatMul{a.dy, b, a.dx, rows, depth, columns, false, true, ops.format(), no_tensor,
                     batches});
  ops.add(op::MatMul{a.x, a.dy, db, depth, columns, rows, true, false, ops.format(), no_tensor,
                     batches});
  return {a, {b, db, a.y, a.dy}};
}

Claims add_convolution(OpCase& ops, Shape input, Index filters, Window window, Index groups) {
  const Claim ends = add_ends(ops, input, windowed(input, window, filters));
  const Shape filter{filters, window.y.size, window.x.size, input.c / groups};
  const TensorId w = ops.tensor(filter);
  const TensorId dw = ops.tensor(filter);
  ops.add(op::Convolve{op::ConvResult::Output, ends.x, w, ends.y, window, ops.format()});
  ops.add(op::Convolve{op::ConvResult::Input, ends.dx, w, ends.dy, window, ops.format()});
  ops.add(op::Convolve{op::ConvResult::Filter, ends.x, dw, ends.dy, window, ops.format()});
  return {ends, {w, dw, ends.y, ends.dy}};
}

Claims add_depthwise(OpCase& ops, Shape input, Window window) {
  const Claim ends = add_ends(ops, input, windowed(input, window, input.c));
  const TensorId w = ops.tensor({input.c, window.y.size, window.x.size, 1});
  const TensorId dw = ops.tensor({input.c, window.y.size, window.x.size, 1});
  ops.add(op::Depthwise{op::ConvResult::Output, ends.x, w, ends.y, window});
  ops.add(op::Depthwise{op::ConvResult::Input, ends.dx, w, ends.dy, window});
  ops.add(op::Depthwise{op::ConvResult::Filter, ends.x, dw, ends.dy, window});
  return {ends, {w, dw, ends.y, ends.dy}};
}

Claims add_window_mean(OpCase& ops, Shape input, Window window) {
  const Claim ends = add_ends(ops, input, windowed(input, window, input.c));
  ops.add(op::Depthwise{op::ConvResult::Output, ends.x, no_tensor, ends.y, window});
  ops.add(op::Depthwise{op::ConvResult::Input, ends.dx, no_tensor, ends.dy, window});
  return {ends};
}

Claims add_bias(OpCase& ops, Shape shape) {
  const Claim ends = add_ends(ops, {.c = shape.c}, shape);
  ops.add(op::AddBias{ops.tensor(shape), ends.x, ends.y});
  ops.add(op::ChannelSum{ends.dy, ends.dx});
  return {ends};
}

Claims add_gate(OpCase& ops, Shape shape) {
  const Claim ends = add_ends(ops, shape, shape);
  const TensorId gate = ops.tensor({shape.n, 1, 1, shape.c});
  const TensorId dgate = ops.tensor({shape.n, 1, 1, shape.c});
  ops.add(op::ScaleChannels{ends.x, gate, ends.y});
  ops.add(op::ScaleChannels{ends.dy, gate, ends.dx});
  ops.add(op::GateGradient{ends.x, ends.dy, dgate});
  return {ends, {gate, dgate, ends.y, ends.dy}};
}

Claims add_activation(OpCase& ops, Shape shape, Activation kind) {
  const Claim ends = add_ends(ops, shape, shape);
  for (double& value : ops.values(ends.x))
    value *= kind == Activation::Relu6 || kind >= Activation::GeluTanh ? 8 : 1;
  ops.add(op::Activate{kind, ends.x, ends.y});
  ops.add(op::ActivateBackward{kind, keeps_input(kind) ? ends.x : ends.y, ends.dy, ends.dx});
  return {ends};
}

Claims add_batch_norm(OpCase& ops, Shape shape, Activation kind, DType parameters) {
  const Claim ends = add_ends(ops, shape, shape);
  const auto each = [&](DType type) { return ops.tensor({.c = shape.c}, type, 0.2, 1); };
  const op::NormTerms terms{each(ops.wide()), each(ops.wide()), each(parameters), each(parameters),
                            kind};
  const op::NormalizeBackward back{terms,   ends.x,           ends.dy,
                                   ends.dx, each(parameters), each(parameters)};
  ops.add(op::BatchStatistics{ends.x, terms.mean, terms.variance});
  ops.add(op::Normalize{terms, ends.x, ends.y});
  ops.add(back);
  ops.add(op::TrackStatistics{terms.mean, terms.variance, each(parameters), each(parameters),
                              ops.tensor({}, DType::F64), shape.pixels()});
  return {
      ends, {terms.gamma, back.dgamma, ends.y, ends.dy}, {terms.beta, back.dbeta, ends.y, ends.dy}};
}

Claims add_max_pool(OpCase& ops, Shape input, Window window) {
  const Shape output = windowed(input, window, input.c);
  const Claim ends = add_ends(ops, input, output);
  const TensorId choice = ops.tensor(output, DType::U8, 0, 200);
  ops.add(op::MaxPool{window, ends.x, ends.y, choice});
  ops.add(op::MaxPoolBackward{window, choice, ends.dy, ends.dx});
  return {ends};
}

Claims add_average_pool(OpCase& ops, Shape input) {
  const Claim ends = add_ends(ops, input, {input.n, 1, 1, input.c});
  ops.add(op::AveragePool{ends.x, ends.y});
  ops.add(op::AveragePoolBackward{ends.dy, ends.dx});
  return {ends};
}

Claims add_losses(OpCase& ops, Index rows, Index width, double smoothing) {
  using enum LossKind;
  constexpr double scale = 8;
  Claims claims;
  for (const auto kind :
       {CrossEntropy, SquaredError, Real, Fake, BinaryCrossEntropy, AbsoluteError}) {
    const Shape shape{rows, 1, 1, kind == Real || kind == Fake ? 1 : width};
    const Claim ends{ops.tensor(shape, ops.type(), -6, 6), ops.tensor(shape),
                     ops.tensor({}, DType::F64), ops.tensor({}, DType::F64, scale, scale)};
    const TensorId target =
        kind == CrossEntropy ? ops.tensor({.n = rows}, DType::I32, 0, static_cast<double>(width))
        : kind == Real || kind == Fake
            ? no_tensor
            : ops.tensor(shape, kind == SquaredError ? DType::F64 : DType::F32, 0, 1);
    if (kind == CrossEntropy && rows > 2) ops.values(target)[2] = ignored_label;
    ops.add(op::Loss{kind, ends.x, target, ops.control({scale}), ends.y, ends.dx,
                     kind == CrossEntropy ? smoothing : 0, smoothing > 0 ? 0.25 : 1});
    claims.push_back(ends);
  }
  return claims;
}

std::vector<OpFamily> op_families() {
  std::vector<OpFamily> families{
      {"linear", linear_cases()},
      {"convolution", convolution_cases()},
      {"depthwise", depthwise_cases()},
      {"broadcast", broadcast_cases()},
      {"conversion",
       {[](OpCase& ops) {
          add_sum_and_conversions(ops, {3, 41, 37, 9});
        },
        [](OpCase& ops) {
          add_quantizers(ops, {3, 21, 37, 9});
        }}},
      {"activation", activation_cases()},
      {"batch_norm", batch_norm_cases()},
      {"pooling", pooling_cases()},
      {"loss",
       {[](OpCase& ops) { add_losses(ops, 33, 7); }, [](OpCase& ops) { add_losses(ops, 300, 75); },
        [](OpCase& ops) { add_losses(ops, 33, 40, 0.1); }}},
      {"update", update_cases()}};
  for (const auto& more : {general_op_families(), transformer_op_families(), packed_op_families()})
    families.insert(families.end(), more.begin(), more.end());
  return families;
}

}  // namespace mantissa
