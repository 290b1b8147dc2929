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

std::string format_name(const ::testing::TestParamInfo<Format>& entry) {
  return info(entry.param).name;
}

}  // namespace mantissa::test
