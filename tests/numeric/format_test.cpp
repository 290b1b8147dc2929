// Custom formats, their bits, and rounding to them in FP32.
#include "core/numeric/bit_pattern.hpp"
#include "core/numeric/random.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

std::vector<Format> narrow_formats() {
  std::vector<Format> all{Format::FP16, Format::BF16, Format::E4M3, Format::E5M2};
  for (const char* name : {"e2m1", "e3m4", "e6m9", "e8m1", "e7m8"})
    all.push_back(parse_format(name));
  return all;
}

TEST(Formats, CustomOnesAreFoundByTheirBitsAndNamedOnesStayThemselves) {
  EXPECT_EQ(parse_format(" E5M10 "), Format::FP16);
  EXPECT_EQ(parse_format("e8m7"), Format::BF16);
  EXPECT_EQ(parse_format("e4m3"), Format::E4M3);
  EXPECT_EQ(info(parse_format("e3m2")).largest, 14);
  EXPECT_EQ(info(parse_format("e3m2")).smallest(), 0x1p-4);
  for (const char* name : {"e9m3", "e1m5", "e5m0", "e5m24", "half"}) {
    EXPECT_THAT(refusal_of([&] { parse_format(name); }), HasSubstr("2 to 8 exponent bits"));
  }
}

TEST(Formats, BitsAgreeWithTheStorageTypes) {
  EXPECT_EQ(to_bits(Format::FP64, -0.1), std::bit_cast<std::uint64_t>(-0.1));
  EXPECT_EQ(to_bits(Format::FP32, 0.1), std::bit_cast<std::uint32_t>(0.1F));
  EXPECT_EQ(to_bits(Format::FP16, 3e-7), Half(3e-7F).bits);
  EXPECT_EQ(from_bits(Format::E4M3, 0x7e), 448);
  EXPECT_TRUE(std::isnan(from_bits(Format::E4M3, 0x7f)));
  EXPECT_EQ(neighbours_of(Format::BF16, 1).below, 1 - 0x1p-8);
  EXPECT_EQ(neighbours_of(Format::BF16, -1).below, -1 - 0x1p-7);
  EXPECT_TRUE(std::isnan(neighbours_of(Format::FP16, 65504).above));
}

TEST(Rounder, AgreesWithExactRoundingAtEveryValueAndTie) {
  for (const Format format : narrow_formats()) {
    const Rounder rounder(info(format));
    for (std::uint64_t bits = 0; bits >> bit_count(format) == 0; ++bits) {
      const double value = from_bits(format, bits);
      if (!std::isfinite(value)) continue;
      ASSERT_EQ(to_bits(format, value), bits) << info(format).name;
      ASSERT_EQ(rounder.stochastic(static_cast<float>(value), ~std::uint64_t{0}), value);
      ASSERT_EQ(rounder.stochastic(static_cast<float>(value), 0), value);
      const double gap = std::ldexp(
          1.0, std::max(value == 0 ? -999 : std::ilogb(value), info(format).min_exponent()) -
                   info(format).mantissa_bits);
      const auto tie = static_cast<float>(value + std::copysign(gap / 2, value));
      for (const float near : {tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)}) {
        ASSERT_EQ(rounder.nearest(near), round_to(format, near))
            << info(format).name << " " << near;
      }
    }
  }
}

TEST(Rounder, PassesInfinityAndNanOnThoughItSaturates) {
  const Rounder rounder(info(Format::E4M3));
  EXPECT_EQ(rounder.nearest(-1e9F), -448);
  EXPECT_TRUE(std::isinf(rounder.nearest(std::numeric_limits<float>::infinity())));
  EXPECT_TRUE(std::isnan(rounder.stochastic(std::nanf(""), 1)));
  EXPECT_EQ(rounder.scale_for(1), 256);
  EXPECT_EQ(rounder.scale_for(0), 1);
}

TEST(StochasticRounding, AHundredSmallUpdatesMoveABf16WeightOnAverage) {
  OpBench bench(Format::BF16);
  const Shape shape{.c = 2000};
  op::UpdateSlot slot{bench.tensor(shape, DType::BF16, 1, 1),
                      bench.tensor(shape, DType::BF16, -1, -1)};
  slot.weight_format = Format::BF16;
  slot.rounding = Rounding::Stochastic;
  const op::Update update{{OptimizerKind::Sgd, 0}, {}, bench.control({1, 6e-4}), {slot}};
  for (int step = 0; step < 100; ++step) bench.add(update);
  const std::vector<double> weights = bench.run()[slot.weight];
  double mean = 0;
  for (const double weight : weights) mean += weight / 2000;
  EXPECT_NEAR(mean, 1.06, 0.002);
  EXPECT_NE(*std::min_element(weights.begin(), weights.end()),
            *std::max_element(weights.begin(), weights.end()));
}

}  // namespace
}  // namespace mantissa::test
