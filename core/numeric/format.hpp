// Floating-point formats, and exact rounding into them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace mantissa {

enum class Format : std::uint8_t { FP64, FP32, TF32, FP16, BF16, E4M3, E5M2 };

struct FormatInfo {
  Format format;
  std::string_view name;
  int exponent_bits;
  int mantissa_bits;
  double largest;
  bool saturates = false;  ///< Overflow gives `largest`, not infinity.
  bool ties_away = false;  ///< Ties go away from zero, not to even.

  /// The exponent of the smallest normal number.
  int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
};

std::span<const FormatInfo> all_formats();
const FormatInfo& info(Format format);
std::optional<Format> find_format(std::string_view name);

/// Rounds once, to nearest, with subnormals.
double round_to(Format format, double value);

}  // namespace mantissa
