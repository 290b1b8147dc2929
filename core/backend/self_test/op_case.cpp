#include "core/backend/self_test/op_case.hpp"

#include <fmt/core.h>

#include <cstring>
#include <numeric>
#include <stdexcept>

#include "core/backend/attention_problem.hpp"
#include "core/backend/memory_plan.hpp"
#include "core/numeric/random.hpp"

namespace mantissa {
namespace {

constexpr Index guard_bytes = tensor_alignment;

Index end_of_guard(const Tensor& tensor) {
  return tensor.offset + tensor.padded_bytes() + guard_bytes;
}

/// The results that a GPU's fused attention may sum from weights that it has rounded to 16 bits.
std::vector<TensorId> sums_of_rounded_terms(const Program& single, const Backend& backend) {
  const Op& op = single.instructions.front().op;
  const std::optional<AttentionProblem> attention = AttentionProblem::of(single, op);
  if (!attention || !backend.gpu_memory() || !attention->suits_engines(backend.info())) return {};
  return access_of(op).writes;
}

}  // namespace

TensorId OpCase::tensor(Shape shape, DType stored, double low, double high) {
  const auto id = static_cast<TensorId>(program_.tensors.size());
  program_.tensors.push_back({"", stored, shape, Purpose::Activations, Space::State, state_bytes_});
  state_bytes_ = end_of_guard(program_[id]);
  const RandomStream random(0, Draw::Weights, id);
  std::vector<double>& values = values_.emplace_back(shape.elements());
  for (Index i = 0; i < shape.elements(); ++i) values[i] = random.uniform(i, low, high);
  std::vector<std::byte> bytes(program_[id].bytes());
  encode(stored, values, bytes.data());
  decode(stored, bytes.data(), values);
  return id;
}

TensorId OpCase::control(const UpdateControl& control) {
  const TensorId id = tensor({.c = control_values}, DType::F64);
  std::memcpy(values_[id].data(), &control, sizeof control);
  return id;
}

TensorId OpCase::clock(const StepClock& clock) {
  const TensorId id = tensor({.c = clock_values}, DType::F64);
  values_[id] = {clock.step, clock.rate_share};
  return id;
}

Strided OpCase::strided(const std::vector<Index>& extents, const AxisOrder& order, double low,
                        double high) {
  const Index count = std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies());
  return {tensor({.c = count}, type(), low, high),
          order.empty() ? row_major_strides(extents) : dense_strides(extents, order)};
}

Disagreement OpCase::compare(Backend& backend, const Reference& reference) const {
  Disagreement worst;
  TensorValues wanted = values_;
  for (std::size_t op = 0; op < program_.instructions.size(); ++op) {
    const Program single{program_.tensors, {program_.instructions[op]}};
    const TensorValues got = run_guarded(backend, single, wanted);
    reference(single, wanted);
    const std::vector<TensorId> rough = sums_of_rounded_terms(single, backend);
    for (TensorId id = 0; id < std::ssize(wanted); ++id) {
      const auto [error, fault] =
          difference(id, got[id], wanted[id], std::count(rough.begin(), rough.end(), id) > 0);
      worst.error = std::max(worst.error, error);
      if (fault.empty() || !worst.fault.empty()) continue;
      const Shape& shape = program_[id].shape;
      worst.fault = fmt::format("after op {}, in a tensor of {}x{}x{}x{}, {}.", op + 1, shape.n,
                                shape.h, shape.w, shape.c, fault);
    }
  }
  return worst;
}

// Sums in another order may differ a little, which can tip a 16-bit rounding either way. Nearly
// all 16-bit values must be exact, though: a missing or an extra rounding would change far more.
// Where each term of a sum is off by up to half a last place, the errors add up at random, to well
// under one last place of the largest sum.
Disagreement OpCase::difference(TensorId id, const std::vector<double>& got,
                                const std::vector<double>& wanted, bool has_rounded_terms) const {
  const DType stored = program_[id].type;
  double last_place = 0;
  if (stored == DType::F16) last_place = 0x1p-10;
  if (stored == DType::BF16) last_place = 0x1p-7;
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double noise =
      largest * ((format_ == Format::FP64 ? 1e-13 : 1e-5) + (has_rounded_terms ? last_place : 0));
  Disagreement result;
  Index inexact = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i]) continue;
    ++inexact;
    const double gap = std::abs(got[i] - wanted[i]);
    result.error = std::isnan(gap) ? HUGE_VAL : std::max(result.error, gap / largest);
    const bool close = std::isfinite(gap) && gap <= noise + 2 * last_place * std::abs(wanted[i]);
    if (!close && result.fault.empty()) {
      result.fault = fmt::format("value {} is {}, not {}", i, got[i], wanted[i]);
    }
  }
  if (result.fault.empty() && last_place > 0 && !has_rounded_terms &&
      inexact > 1 + std::ssize(got) / 50) {
    result.fault = fmt::format("{} of {} values are rounded otherwise", inexact, got.size());
  }
  return result;
}

TensorValues run_guarded(Backend& backend, Program program, const TensorValues& values) {
  constexpr std::byte poison{0xff};  // NaN in every format
  std::vector<std::byte> image(end_of_guard(program.tensors.back()), poison);
  plan_arena(program, backend);
  for (TensorId id = 0; id < std::ssize(values); ++id) {
    encode(program[id].type, values[id], &image[program[id].offset]);
  }
  std::vector<std::byte> scratch(program.arena_bytes + guard_bytes, poison);
  const auto state = backend.allocate(std::ssize(image));
  const auto arena = backend.allocate(std::ssize(scratch));
  const auto executable = backend.prepare(program, *state, *arena);
  state->write(0, image);
  arena->write(0, scratch);
  executable->run([](std::size_t) { return true; });
  state->read(0, image);
  arena->read(program.arena_bytes, std::span(scratch).first(guard_bytes));

  const auto require_guard = [&](const std::byte* guard, std::string_view what) {
    if (std::count(guard, guard + guard_bytes, poison) == guard_bytes) return;
    throw std::runtime_error(fmt::format("an op wrote past the end of {}.", what));
  };
  require_guard(scratch.data(), "its workspace");
  TensorValues results = values;
  for (TensorId id = 0; id < std::ssize(values); ++id) {
    decode(program[id].type, &image[program[id].offset], results[id]);
    require_guard(&image[program[id].offset + program[id].bytes()], "a tensor");
  }
  return results;
}

}  // namespace mantissa
