#include "tests/support/op_bench.hpp"

namespace mantissa::test {

void OpBench::expect_matches_reference() const {
  EXPECT_EQ(compare(backend_, run_reference).fault, "");
}

void OpBench::expect_gradient(TensorId x, TensorId dx, TensorId y, TensorId dy) const {
  constexpr double nudge = 1e-6;
  const auto objective = [&](Index element, double change) {
    TensorValues nudged = values();
    nudged[x][element] += change;
    nudged = run_guarded(backend_, program(), nudged);
    double sum = 0;
    for (std::size_t i = 0; i < nudged[y].size(); ++i) sum += nudged[y][i] * values()[dy][i];
    return sum;
  };
  const std::vector<double> gradient = run()[dx];
  const Index stride = 1 + std::ssize(gradient) / 40;
  double largest = 0;
  for (Index i = 0; i < std::ssize(gradient); i += stride) {
    const double slope = (objective(i, nudge) - objective(i, -nudge)) / (2 * nudge);
    ASSERT_NEAR(gradient[i], slope, 1e-7 * (1 + std::abs(slope))) << "element " << i;
    largest = std::max(largest, std::abs(slope));
  }
  EXPECT_GT(largest, 1e-3);
}

void expect_matches_reference(const OpFamily& family, Format format, Backend& backend) {
  for (std::size_t number = 0; number < family.cases.size(); ++number) {
    SCOPED_TRACE(family.name + " case " + std::to_string(number));
    OpBench bench(format, backend);
    family.cases[number](bench);
    bench.expect_matches_reference();
  }
}

void expect_nan_passes_on(Format format, Backend& backend) {
  for (const Index length : {4, 64}) {  // The scalar tail, and the vector loop.
    for (Index place = 0; place < 4; ++place) {
      OpBench bench(format, backend);
      std::vector<Claim> layers{add_max_pool(bench, {1, 2, 2, length}, {2, 2, 0}).front()};
      for (const Activation kind : all_activations) {
        layers.push_back(add_activation(bench, {.c = 4 * length}, kind).front());
      }
      for (const Claim& layer : layers) bench.values(layer.x)[place * length + 1] = not_a_number;
      const TensorValues results = bench.run();
      for (const Claim& layer : layers) {
        const auto& y = results[layer.y];
        EXPECT_EQ(std::count_if(y.begin(), y.end(), [](double v) { return std::isnan(v); }), 1);
      }
    }
  }
}

void expect_gradients_match_finite_differences(Backend& backend) {
  using Mask = AttentionCase::Mask;
  const Shape shape{2, 5, 6, 3};
  std::vector<std::function<Claims(OpCase&)>> layers{
      [&](OpCase& ops) { return add_linear(ops, 3, 5, 4); },
      [&](OpCase& ops) { return add_batched_matmul(ops, 2, 3, 5, 4); },
      [&](OpCase& ops) {
        return add_convolution(ops, shape, 4, {3, 1, 1});
      },
      [&](OpCase& ops) {
        return add_convolution(ops, shape, 2, {4, 2, 1});
      },
      [&](OpCase& ops) {
        return add_convolution(ops, shape, 6, {3, 2, 1}, 3);
      },
      [&](OpCase& ops) {
        return add_convolution(ops, shape, 2, {{2, 1, 1, 3}, {3, 2, 0}});
      },
      [&](OpCase& ops) {
        return add_depthwise(ops, shape, {3, 2, 1});
      },
      [&](OpCase& ops) {
        return add_window_mean(ops, shape, {3, 2, 1});
      },
      [&](OpCase& ops) { return add_bias(ops, shape); },
      [&](OpCase& ops) { return add_gate(ops, shape); },
      [&](OpCase& ops) {
        return add_max_pool(ops, shape, {2, 2, 0});
      },
      [&](OpCase& ops) {
        return add_max_pool(ops, shape, {3, 2, 1});
      },
      [&](OpCase& ops) { return add_average_pool(ops, shape); },
      [&](OpCase& ops) { return add_losses(ops, 5, 7); },
      [&](OpCase& ops) {
        return add_broadcast_sum(ops, {3, 4, 5}, {3, 1, 5});
      },
      [&](OpCase& ops) { return add_resampling(ops, 2, 3); },
      [&](OpCase& ops) { return add_dropout(ops); },
      [&](OpCase& ops) { return add_embedding(ops, 4, 9, 3); },
      [&](OpCase& ops) { return add_row_norm(ops, 2, 7, true); },
      [&](OpCase& ops) { return add_row_norm(ops, 2, 7, false); },
      [&](OpCase& ops) { return add_softmax(ops, 2, 7, true); },
      [&](OpCase& ops) { return add_softmax(ops, 2, 7, false); },
      [&](OpCase& ops) {
        return add_attention(ops, {1, 2, 1, 3, 3, 2, 2, Mask::Causal, 0.25});
      },
      [&](OpCase& ops) {
        return add_attention(ops, {1, 1, 1, 3, 4, 3, 2, Mask::Added});
      },
  };
  for (const Activation kind : all_activations) {
    layers.emplace_back([=](OpCase& ops) { return add_activation(ops, shape, kind); });
    if (fuses_with_norm(kind))
      layers.emplace_back(
          [=](OpCase& ops) { return add_batch_norm(ops, shape, kind, DType::F64); });
  }
  for (std::size_t function = 0; function < function_table.size(); ++function)
    layers.emplace_back(
        [=](OpCase& ops) { return add_function(ops, static_cast<Function>(function)); });
  for (const auto& add_layer : layers) {
    SCOPED_TRACE(&add_layer - layers.data());
    OpBench bench(Format::FP64, backend);
    for (const Claim& claim : add_layer(bench))
      bench.expect_gradient(claim.x, claim.dx, claim.y, claim.dy);
  }
}

std::string format_name(const ::testing::TestParamInfo<Format>& entry) {
  return info(entry.param).name;
}

}  // namespace mantissa::test
