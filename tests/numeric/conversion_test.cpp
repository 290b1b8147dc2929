// Every conversion against an oracle that knows only the list of a format's values.
#include <bit>

#include "tests/support/helpers.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

struct ImageLayout {
  Format format;
  int mantissa_bits, bias;
  Index finite_codes;
};

constexpr ImageLayout fp16{Format::FP16, 10, 15, 0x7c00};
constexpr ImageLayout bf16{Format::BF16, 7, 127, 0x7f80};
constexpr ImageLayout tf32{Format::TF32, 10, 127, Index{255} << 10};
constexpr ImageLayout e4m3{Format::E4M3, 3, 7, 0x7f};
constexpr ImageLayout e5m2{Format::E5M2, 2, 15, 0x7c};

double value_of(const ImageLayout& layout, Index code) {
  const Index one = Index{1} << layout.mantissa_bits;
  const auto exponent = static_cast<int>(code / one);
  const auto significand = static_cast<double>(code % one + (exponent > 0 ? one : 0));
  return std::ldexp(significand, std::max(exponent, 1) - layout.bias - layout.mantissa_bits);
}

struct Probes {
  std::vector<double> inputs, rounded;
};

/// Every value, every tie, and the numbers of type T on either side of each tie, in both signs.
template <class T>
Probes probes_for(const ImageLayout& layout) {
  Probes probes;
  const auto add = [&](double input, double rounded) {
    for (const double sign : {1, -1}) {
      probes.inputs.push_back(sign * input);
      probes.rounded.push_back(sign * rounded);
    }
  };
  const bool fp8 = layout.finite_codes < 256;
  const double beyond = fp8 ? value_of(layout, layout.finite_codes - 1) : infinity;
  for (Index code = 0; code < layout.finite_codes; ++code) {
    const double low = value_of(layout, code);
    const double high = code + 1 < layout.finite_codes ? value_of(layout, code + 1) : beyond;
    const auto tie = static_cast<T>((low + value_of(layout, code + 1)) / 2);
    add(low, low);
    add(std::nextafter(tie, T{0}), low);
    add(tie, layout.format == Format::TF32 || code % 2 == 1 ? high : low);
    add(std::nextafter(tie, std::numeric_limits<T>::infinity()), high);
  }
  add(std::numeric_limits<T>::max(), beyond);
  add(infinity, beyond);
  return probes;
}

/// By bits, so that the sign of zero counts and NaN fails.
void expect_same(const Probes& probes, const std::function<double(std::size_t)>& result) {
  for (std::size_t i = 0; i < probes.inputs.size(); ++i) {
    ASSERT_EQ(std::bit_cast<std::uint64_t>(result(i)),
              std::bit_cast<std::uint64_t>(probes.rounded[i]))
        << std::hexfloat << probes.inputs[i] << " became " << result(i);
  }
}

template <class Narrow>
void expect_scalar_conversion(const ImageLayout& layout) {
  const Probes probes = probes_for<float>(layout);
  expect_same(probes, [&](std::size_t i) {
    return static_cast<float>(Narrow(static_cast<float>(probes.inputs[i])));
  });
  for (Index code = 0; code < 0x10000; ++code) {
    const auto wide = static_cast<float>(std::bit_cast<Narrow>(static_cast<std::uint16_t>(code)));
    const Index magnitude = code & 0x7fff;
    if (magnitude > layout.finite_codes) {
      ASSERT_TRUE(std::isnan(wide)) << code;
      continue;
    }
    ASSERT_EQ(std::abs(wide),
              magnitude < layout.finite_codes ? value_of(layout, magnitude) : infinity);
    ASSERT_EQ(Narrow(wide).bits, code);
  }
}

TEST(Conversion, RoundingADouble) {
  for (const ImageLayout& layout : {fp16, bf16, tf32, e4m3, e5m2}) {
    const Probes probes = probes_for<double>(layout);
    expect_same(probes, [&](std::size_t i) { return round_to(layout.format, probes.inputs[i]); });
    EXPECT_TRUE(std::isnan(round_to(layout.format, not_a_number)));
  }
}

TEST(Conversion, RoundingToFp32AgreesWithTheProcessor) {
  for (double value = 1e-47; value < 1e40;
       value *= 1.000371) {  // NOLINT(bugprone-float-loop-counter)
    ASSERT_EQ(round_to(Format::FP32, value), static_cast<float>(value)) << value;
  }
}

TEST(Conversion, ScalarStorageTypes) {
  expect_scalar_conversion<Half>(fp16);
  expect_scalar_conversion<BFloat16>(bf16);
  const Probes probes = probes_for<float>(tf32);
  expect_same(probes,
              [&](std::size_t i) { return round_to_tf32(static_cast<float>(probes.inputs[i])); });
}

TEST(Conversion, EveryNaNStaysNaN) {
  for (const std::uint32_t bits : {0x7f80'0001U, 0x7fc0'0000U, 0x7fff'ffffU, 0xffff'ffffU}) {
    const auto nan = std::bit_cast<float>(bits);
    EXPECT_TRUE(std::isnan(static_cast<float>(Half(nan))));
    EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(nan))));
    EXPECT_TRUE(std::isnan(round_to_tf32(nan)));
  }
}

TEST(Conversion, EncodingADoubleRoundsOnce) {
  for (const ImageLayout& layout : {fp16, bf16}) {
    const Probes probes = probes_for<double>(layout);
    std::vector<std::byte> stored(2 * probes.inputs.size());
    std::vector<double> results(probes.inputs.size());
    encode(storage_of(layout.format), probes.inputs, stored.data());
    decode(storage_of(layout.format), stored.data(), results);
    expect_same(probes, [&](std::size_t i) { return results[i]; });
  }
}

TEST(Conversion, TheBackEndsVectorCode) {
  for (const ImageLayout& layout : {fp16, bf16}) {
    const Probes probes = probes_for<float>(layout);
    OpBench bench(layout.format);
    const Shape shape{.c = std::ssize(probes.inputs)};
    const op::Convert narrow{bench.tensor(shape, DType::F32), bench.tensor(shape)};
    const op::Convert widen{narrow.y, bench.tensor(shape, DType::F32)};
    bench.values(narrow.x) = probes.inputs;
    bench.add(narrow);
    bench.add(widen);
    const TensorValues results = bench.run();
    for (const TensorId id : {narrow.y, widen.y}) {
      expect_same(probes, [&](std::size_t i) { return results[id][i]; });
    }
  }
}

}  // namespace
}  // namespace mantissa::test
