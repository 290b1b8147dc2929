// AVX512-BF16's arithmetic: its portable model everywhere, and the instruction where there is one.
#include "core/backend/loader.hpp"
#include "core/runs/device_text.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

/// The sum of the products, as a BF16 matmul gives it in FP32.
double dot_product(CpuBf16 arithmetic, const std::vector<double>& a, const std::vector<double>& b) {
  const auto backend = open_cpu(1, arithmetic);
  OpBench bench(Format::BF16, *backend);
  const op::MatMul op{.a = bench.tensor({.c = std::ssize(a)}),
                      .b = bench.tensor({.c = std::ssize(a)}),
                      .out = bench.tensor({}, DType::F32),
                      .rows = 1,
                      .columns = 1,
                      .depth = std::ssize(a),
                      .compute_format = Format::BF16};
  bench.values(op.a) = a;
  bench.values(op.b) = b;
  bench.add(op);
  return bench.run()[op.out][0];
}

TEST(Bf16Instruction, TakesSubnormalInputsAndSumsAsZero) {
  EXPECT_EQ(dot_product(CpuBf16::Emulated, {0x1p-130}, {0x1p100}), 0x1p-30);
  EXPECT_EQ(dot_product(CpuBf16::Modelled, {0x1p-130}, {0x1p100}), 0);
  EXPECT_EQ(dot_product(CpuBf16::Emulated, {0x1p-70}, {0x1p-70}), 0x1p-140);
  EXPECT_EQ(dot_product(CpuBf16::Modelled, {0x1p-70}, {0x1p-70}), 0);
  EXPECT_EQ(dot_product(CpuBf16::Modelled, {0x1p-63}, {0x1p-63}), 0x1p-126);
}

// FP32 loses the 1 if it is added while the sum is 2^30.
TEST(Bf16Instruction, AddsTheSecondProductOfAPairFirst) {
  const std::vector<double> ones(4, 1);
  EXPECT_EQ(dot_product(CpuBf16::Emulated, {0x1p30, 0, 1, -0x1p30}, ones), 0);
  EXPECT_EQ(dot_product(CpuBf16::Modelled, {0x1p30, 0, 1, -0x1p30}, ones), 1);
}

TEST(Bf16Instruction, PassesInfinityAndNaNOnAndPadsAnOddSumWithZero) {
  EXPECT_EQ(dot_product(CpuBf16::Modelled, {1, 2, HUGE_VAL}, {1, 1, 1}), HUGE_VAL);
  EXPECT_TRUE(std::isnan(dot_product(CpuBf16::Modelled, {1, 2, 3}, {not_a_number, 1, 1})));
}

TEST(Bf16Instruction, GivesTheBitsOfItsModel) {
  if (!cpu().info().is_native(Format::BF16)) GTEST_SKIP() << "AVX512-BF16 is not there to run.";
  const auto model = open_cpu(cpu().info().threads, CpuBf16::Modelled);
  // The smaller values' products lie on both sides of the smallest normal number.
  for (const double size : {1.0, 0x1p-61}) {
    OpBench bench(Format::BF16);
    const auto operand = [&](Index rows) {
      return bench.tensor({rows, 1, 1, 301}, DType::BF16, -size, size);
    };
    bench.add(op::MatMul{operand(37), operand(70), bench.tensor({37, 1, 1, 70}, DType::F32), 37, 70,
                         301, false, true, Format::BF16});
    add_convolution(bench, {3, 9, 7, 21}, 33, {3, 1, 1});
    EXPECT_TRUE(bench.run() == run_guarded(*model, bench.program(), bench.values())) << size;
  }
}

TEST(Bf16Instruction, OnlyTheRealOneCountsAsNative) {
  for (const CpuBf16 arithmetic : {CpuBf16::Emulated, CpuBf16::Modelled}) {
    const DeviceInfo device = open_cpu(1, arithmetic)->info();
    EXPECT_FALSE(device.is_native(Format::BF16));
    EXPECT_THAT(device.instruction_set, Not(HasSubstr("BF16")));
    if (cpu().info().is_native(Format::BF16)) {
      EXPECT_THAT(device.unused_arithmetic, ::testing::Contains("AVX512-BF16"));
    }
  }
  EXPECT_EQ(cpu().info().is_native(Format::BF16),
            cpu().info().instruction_set == "x86-64-v4 with AVX512-BF16");
}

TEST(Bf16Instruction, LabelsNameTheArithmeticThatGoesUnused) {
  const DeviceInfo plain{.native_formats = {Format::FP32}};
  DeviceInfo xeon = plain;
  xeon.unused_arithmetic = {"AMX-BF16", "AVX512-FP16"};
  const std::string unused =
      " This CPU has AMX-BF16, AVX512-FP16, which Mantissa does not use here.";
  EXPECT_EQ(formats_text(xeon), formats_text(plain) + unused);
  EXPECT_EQ(emulation_note(xeon), emulation_note(plain) + unused);
}

}  // namespace
}  // namespace mantissa::test
