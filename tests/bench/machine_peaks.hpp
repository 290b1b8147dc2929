// What the usable cores can do together at best, measured.
#pragma once

namespace mantissa {

struct Peaks {
  double flops = 0;       ///< Per second, in FP32.
  double bf16_flops = 0;  ///< With AVX512-BF16, or zero.
  double bytes = 0;       ///< Per second, read from and written to main memory.
};

Peaks measure_peaks();

}  // namespace mantissa
