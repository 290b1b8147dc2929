#include "tests/support/op_bench.hpp"

#include <cstring>

#include "core/numeric/random.hpp"

namespace mantissa::test {

TensorId OpBench::tensor(Shape shape, DType stored, double low, double high) {
  const auto id = static_cast<TensorId>(program_.tensors.size());
  program_.tensors.push_back({"", stored, shape, Purpose::Activations, Space::State, state_bytes_});
  state_bytes_ += program_[id].padded_bytes() + tensor_alignment;
  const RandomStream random(0, Draw::Weights, id);
  std::vector<double>& values = values_.emplace_back(shape.elements());
  for (Index i = 0; i < shape.elements(); ++i)
    values[i] = stored_as(stored, random.uniform(i, low, high));
  return id;
}

TensorId OpBench::control(const UpdateControl& control) {
  const TensorId id = tensor({.c = sizeof control / sizeof(double)}, DType::F64);
  std::memcpy(values_[id].data(), &control, sizeof control);
  return id;
}

Values OpBench::run(Program program, const Values& values) const {
  constexpr std::byte poison{0xff};  // NaN in every format
  plan_arena(program, backend_);
  std::vector<std::byte> image(state_bytes_, poison);
  for (TensorId id = 0; id < std::ssize(values); ++id) {
    encode(program[id].type, values[id], &image[program[id].offset]);
  }
  std::vector<std::byte> scratch(program.arena_bytes + tensor_alignment, poison);
  const auto state = backend_.allocate(state_bytes_);
  const auto arena = backend_.allocate(std::ssize(scratch));
  state->write(0, image);
  arena->write(0, scratch);
  EXPECT_TRUE(backend_.prepare(program, *state, *arena)->run([](std::size_t) { return true; }));
  state->read(0, image);
  arena->read(0, scratch);

  const auto guard_holds = [&](const std::byte* end) {
    return std::count(end, end + tensor_alignment, poison) == tensor_alignment;
  };
  EXPECT_TRUE(guard_holds(&scratch[program.arena_bytes])) << "the workspace was overrun";
  Values results = values;
  for (TensorId id = 0; id < std::ssize(values); ++id) {
    decode(program[id].type, &image[program[id].offset], results[id]);
    EXPECT_TRUE(guard_holds(&image[program[id].offset + program[id].bytes()])) << "tensor " << id;
  }
  return results;
}

void OpBench::expect_matches_reference() const {
  Values wanted = values_;
  for (const Instruction& instruction : program_.instructions) {
    SCOPED_TRACE("op " + std::to_string(&instruction - program_.instructions.data()));
    const Program single{program_.tensors, {instruction}};
    const Values got = run(single, wanted);
    run_reference(single, wanted);
    for (TensorId id = 0; id < std::ssize(wanted); ++id) expect_close(id, got[id], wanted[id]);
  }
}

// Sums in another order may differ a little, which can tip a 16-bit rounding either way. Nearly
// all 16-bit values must be exact, though: a missing or an extra rounding would change far more.
void OpBench::expect_close(TensorId id, const std::vector<double>& got,
                           const std::vector<double>& wanted) const {
  const DType stored = program_[id].type;
  const double last_place = stored == DType::F16 ? 0x1p-10 : stored == DType::BF16 ? 0x1p-7 : 0;
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double noise = largest * (format_ == Format::FP64 ? 1e-13 : 1e-5);
  Index inexact = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i]) continue;
    ++inexact;
    ASSERT_LE(std::abs(got[i] - wanted[i]), noise + 2 * last_place * std::abs(wanted[i]))
        << "tensor " << id << ", element " << i << ": " << got[i] << ", not " << wanted[i];
  }
  if (last_place > 0) {
    EXPECT_LE(inexact, 1 + std::ssize(got) / 50) << "tensor " << id;
  }
}

void OpBench::expect_gradient(TensorId x, TensorId dx, TensorId y, TensorId dy) const {
  constexpr double nudge = 1e-6;
  const auto objective = [&](Index element, double change) {
    Values values = values_;
    values[x][element] += change;
    values = run(program_, values);
    double sum = 0;
    for (std::size_t i = 0; i < values[y].size(); ++i) sum += values[y][i] * values_[dy][i];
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

}  // namespace mantissa::test
