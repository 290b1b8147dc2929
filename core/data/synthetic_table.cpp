#include "core/data/synthetic_table.hpp"

#include <array>
#include <cstring>
#include <vector>

#include "core/data/fingerprint.hpp"
#include "core/numeric/random.hpp"

namespace mantissa {
namespace {

constexpr Index features = 8;
constexpr Index train_rows = 50'000;
constexpr Index test_rows = 10'000;

struct Row {
  std::array<double, features> x;
  double y;
};

/// Made beforehand: drawing a batch would take as long as `tiny` takes to train on it.
class SyntheticTable final : public Dataset {
 public:
  SyntheticTable() : rows_(train_rows + test_rows) {
    for (Index number = 0; number < std::ssize(rows_); ++number) {
      const RandomStream random(0, Draw::Table, number);
      auto& [x, y] = rows_[number];
      for (Index i = 0; i < features; ++i) x[i] = random.normal(i);
      y = std::sin(x[0]) + 0.5 * x[1] * x[2] + 0.5 * std::tanh(x[3] + x[4]) + 0.3 * x[5] -
          0.2 * x[6] + 0.1 * x[7] + 0.05 * random.normal(features);
    }
  }

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    const Row& row = rows_[split == Split::Train ? example : train_rows + example];
    std::memcpy(input.data(), row.x.data(), sizeof row.x);
    std::memcpy(target.data(), &row.y, sizeof row.y);
  }

 private:
  std::vector<Row> rows_;
};

}  // namespace

DataInfo describe_synthetic_table() {
  return {.name = std::string(table_name),
          .is_table = true,
          .channels = features,
          .train_examples = train_rows,
          .test_examples = test_rows,
          .open = [](Index /*resolution*/) { return std::make_unique<SyntheticTable>(); },
          .fingerprint = Fingerprint().add(table_name).text()};
}

}  // namespace mantissa
