// Which of the processor's arithmetic this module uses, and which it leaves unused.
#pragma once

#include "core/backend/device_info.hpp"

namespace mantissa::cpu {

/// `Emulated` in place of `Auto` unless both the processor and this module have AVX512-BF16.
CpuBf16 available(CpuBf16 wanted);

/// `bf16` is one that is available.
DeviceInfo describe_cpu(int threads, CpuBf16 bf16);

}  // namespace mantissa::cpu
