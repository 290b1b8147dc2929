#include "core/backend/cpu/features.hpp"

#include <span>

#include "core/base/machine.hpp"

namespace mantissa::cpu {
namespace {

struct Extension {
  const char *flag, *name;
};

/// Those that multiply 16-bit floating-point numbers.
constexpr std::array extensions{
    Extension{"avx512_bf16", "AVX512-BF16"}, Extension{"amx_bf16", "AMX-BF16"},
    Extension{"avx512_fp16", "AVX512-FP16"}, Extension{"amx_fp16", "AMX-FP16"},
    Extension{"bf16", "Arm BF16"},           Extension{"asimdfhm", "Arm FP16"}};

bool has_instruction() {
#ifdef __AVX512F__
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

}  // namespace

CpuBf16 available(CpuBf16 wanted) {
  return wanted == CpuBf16::Auto && !has_instruction() ? CpuBf16::Emulated : wanted;
}

DeviceInfo describe_cpu(int threads, CpuBf16 bf16) {
  DeviceInfo info{.id = "cpu",
                  .name = processor_name(),
                  .instruction_set = MANTISSA_CPU_LEVEL,
                  .libraries = "Eigen " MANTISSA_EIGEN_VERSION,
                  .threads = threads,
                  .native_formats = {Format::FP64, Format::FP32}};
  const bool is_native = bf16 == CpuBf16::Auto;
  if (is_native) {
    info.instruction_set += std::string(" with ") + extensions.front().name;
    info.native_formats.push_back(Format::BF16);
  }
  for (const Extension& each : std::span(extensions).subspan(is_native ? 1 : 0)) {
    if (processor_has(each.flag)) info.unused_arithmetic.emplace_back(each.name);
  }
  return info;
}

}  // namespace mantissa::cpu
