#include "tests/bench/machine_peaks.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <chrono>
#include <functional>
#include <future>
#include <vector>

#include "core/base/machine.hpp"

namespace mantissa {
namespace {

using Four [[gnu::vector_size(16)]] = float;
using Eight [[gnu::vector_size(32)]] = float;
using Sixteen [[gnu::vector_size(64)]] = float;

constexpr int chains = 12;
constexpr Index rounds = 20'000'000;

/// Returns the operations that it did.
template <class Vector>
[[gnu::always_inline]] inline double multiply_and_add() {
  std::array<Vector, chains> sums{};
  for (int chain = 0; chain < chains; ++chain) sums[chain] = Vector{} + static_cast<float>(chain);
  for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = sum * 0.999F + 1;
  }
  Vector total{};
  for (const auto& sum : sums) total += sum;
  benchmark::DoNotOptimize(total);
  return 2.0 * sizeof(Vector) / sizeof(float) * chains * rounds;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] double with_avx512() {
  return multiply_and_add<Sixteen>();
}

[[gnu::target("avx2,fma")]] double with_avx2() {
  return multiply_and_add<Eight>();
}

[[gnu::target("avx512f")]] double with_avx512_bf16() {
  // NOLINTNEXTLINE(misc-const-correctness): the assembly writes it
  std::array<Sixteen, 2 * std::size_t{chains}> sums{};
  const Sixteen pairs = Sixteen{} + 1.1F;
  for (Index round = 0; round < rounds / 2; ++round) {
#pragma GCC unroll 24
    for (auto& sum : sums) asm volatile("vdpbf16ps %1, %1, %0" : "+v"(sum) : "v"(pairs));
  }
  return 4.0 * 16 * chains * rounds;
}
#endif

double bf16_arithmetic() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bf16")) return with_avx512_bf16();
#endif
  return 0;
}

double arithmetic() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return with_avx512();
  if (__builtin_cpu_supports("avx2")) return with_avx2();
#endif
  return multiply_and_add<Four>();
}

/// The best of a few tries. `work(thread)` returns how much it did.
double rate_of(const std::function<double(int)>& work) {
  double best = 0;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::future<double>> threads(usable_cores());
    for (int thread = 0; thread < std::ssize(threads); ++thread)
      threads[thread] = std::async(std::launch::async, work, thread);
    double done = 0;
    for (std::future<double>& thread : threads) done += thread.get();
    best = std::max(
        best,
        done / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

Peaks measure_peaks() {
  std::vector<std::vector<float>> arrays(
      usable_cores(), std::vector<float>((std::size_t{128} << 20) / usable_cores(), 1));
  const auto traffic = [&](int thread) {
    for (float& value : arrays[thread]) value += 1;
    return 2.0 * sizeof(float) * static_cast<double>(arrays[thread].size());
  };
  return {rate_of([](int) { return arithmetic(); }), rate_of([](int) { return bf16_arithmetic(); }),
          rate_of(traffic)};
}

}  // namespace mantissa
