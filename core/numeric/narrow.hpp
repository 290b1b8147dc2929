// Two-byte storage types and TF32 rounding. Written without branches, so that loops vectorise.
#pragma once

#include <bit>
#include <cstdint>

namespace mantissa {

inline constexpr std::uint32_t float_magnitude_mask = 0x7fff'ffff;
inline constexpr std::uint32_t float_infinity_bits = 0x7f80'0000;

/// IEEE binary16.
struct Half {
  std::uint16_t bits = 0;

  Half() = default;
  constexpr explicit Half(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & float_magnitude_mask;
    const std::uint32_t normal = (magnitude - bias_gap + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    // The last place of 0.5f is 2^-24, FP16's smallest subnormal, so this sum does the rounding.
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
        std::bit_cast<std::uint32_t>(0.5F);
    std::uint32_t narrow = normal < infinity ? normal : infinity;
    narrow = magnitude < bias_gap + (1U << 23) ? subnormal : narrow;
    narrow = magnitude > float_infinity_bits ? quiet_nan : narrow;
    bits = static_cast<std::uint16_t>(narrow | ((wide >> 16) & 0x8000));
  }

  constexpr explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const float subnormal = static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F;
    std::uint32_t wide = (magnitude << 13) + (magnitude >= infinity ? 2 * bias_gap : bias_gap);
    wide = magnitude < 0x400 ? std::bit_cast<std::uint32_t>(subnormal) : wide;
    return std::bit_cast<float>(wide | ((bits & 0x8000U) << 16));
  }

 private:
  static constexpr std::uint32_t bias_gap = (127U - 15U) << 23;
  static constexpr std::uint32_t infinity = 0x7c00;
  static constexpr std::uint32_t quiet_nan = 0x7e00;
};

/// The upper half of an FP32 number.
struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  constexpr explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
    // Rounding a NaN's payload could carry it into infinity or zero.
    const bool is_nan = (wide & float_magnitude_mask) > float_infinity_bits;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7fc0 : rounded);
  }

  constexpr explicit operator float() const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
  }
};

/// Keeps ten mantissa bits, with ties away from zero as in NVIDIA's conversion.
constexpr float round_to_tf32(float value) {
  const auto wide = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (wide & float_magnitude_mask) > float_infinity_bits;
  return std::bit_cast<float>(is_nan ? wide : (wide + 0x1000) & ~0x1fffU);
}

}  // namespace mantissa
