// The arithmetic of quantising to FP8, FP6 and FP4, for every back end to share.
#pragma once

#include <bit>
#include <cfloat>

#include "core/numeric/narrow.hpp"
#include "core/numeric/portable.hpp"
#include "core/numeric/scaling.hpp"

namespace mantissa {

/// They sort as the magnitudes do, with NaN above infinity. So an amax is a maximum of integers.
MANTISSA_SHARED inline std::int32_t magnitude_bits(float value) {
  return static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(value) & float_magnitude_mask);
}

inline constexpr auto infinite_magnitude = static_cast<std::int32_t>(float_infinity_bits);
inline constexpr std::int32_t nan_bits = 0x7fc0'0000;

/// Between FP32 values and the codes of a packed format. Written without branches, so that loops
/// vectorise.
class ElementCode {
 public:
  ElementCode() = default;
  /// Infinity saturates, unless it `passes_infinity`. E4M3 then gives NaN, as it has no infinity.
  explicit ElementCode(Format format, bool passes_infinity = false);

  MANTISSA_SHARED std::int32_t nearest(float value) const {
    const std::int32_t bits = clamped(value);
    const std::int32_t normal = bits + (1 << (dropped_ - 1)) - 1 + ((bits >> dropped_) & 1);
    // The last place of the anchor is the format's smallest number, so the sum does the rounding.
    const std::int32_t subnormal =
        std::bit_cast<std::int32_t>(std::bit_cast<float>(bits) + anchor_) -
        std::bit_cast<std::int32_t>(anchor_);
    return finished(value, bits < min_normal_ ? subnormal : (normal - bias_gap_) >> dropped_);
  }

  /// Goes to either neighbour, so that the mean is the value itself.
  MANTISSA_SHARED std::int32_t stochastic(float value, std::uint32_t random) const {
    const std::int32_t bits = clamped(value);
    // Adding the smallest normal number gives a subnormal one the same last place.
    const std::int32_t subnormal = std::bit_cast<std::int32_t>(std::bit_cast<float>(bits) +
                                                               std::bit_cast<float>(min_normal_)) -
                                   min_normal_;
    const std::int32_t places = bits < min_normal_ ? subnormal : bits - bias_gap_;
    return finished(value,
                    (places + static_cast<std::int32_t>(random >> (32 - dropped_))) >> dropped_);
  }

  MANTISSA_SHARED float value(std::int32_t code) const {
    const std::int32_t magnitude = code & (sign_ - 1);
    std::int32_t bits = (magnitude << dropped_) + bias_gap_;
    bits = bits < min_normal_
               ? std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * smallest_)
               : bits;
    bits = bits > largest_ ? (magnitude == own_infinity_ ? infinite_magnitude : nan_bits) : bits;
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) |
                                (static_cast<std::uint32_t>(code & sign_) << sign_shift_));
  }

  MANTISSA_SHARED float largest() const { return std::bit_cast<float>(largest_); }

 private:
  MANTISSA_SHARED std::int32_t clamped(float value) const {
    const std::int32_t bits = magnitude_bits(value);
    return bits < largest_ ? bits : largest_;
  }

  MANTISSA_SHARED std::int32_t finished(float value, std::int32_t code) const {
    const std::int32_t bits = magnitude_bits(value);
    code = bits < infinite_magnitude ? code : bits == infinite_magnitude ? infinity_ : sign_ - 1;
    return code |
           (static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(value) >> sign_shift_) & sign_);
  }

  int dropped_ = 0;  ///< Of FP32's mantissa bits.
  int sign_shift_ = 0;
  // As FP32's bits:
  std::int32_t min_normal_ = 0, largest_ = 0, bias_gap_ = 0;
  // As codes:
  std::int32_t sign_ = 0, infinity_ = 0, own_infinity_ = -1;
  float anchor_ = 0, smallest_ = 0;
};

/// What a packed tensor begins with.
struct PackedHeader {
  /// The inverse scale, but NaN if saturation has hidden a value that was not finite. Matmuls use
  /// this one, so that an overflow reaches the loss scaler and the diagnosis.
  float matmul_factor = 1;
  float inverse_scale = 1;  ///< Of the whole tensor.
};

/// Delayed scaling's state for one tensor, as F32 values that are zero at first.
struct AmaxHistory {
  static constexpr int length = 1024;

  float scale;  ///< Zero stands for 1.
  float next;   ///< The place in the ring.
  std::array<float, length> amaxes;

  MANTISSA_SHARED void record(float amax) {
    const auto place = static_cast<int>(next);
    amaxes[place] = amax;
    next = static_cast<float>((place + 1) % length);
  }

  /// `amax` is the largest in the ring, as `magnitude_bits`.
  MANTISSA_SHARED void rescale(std::int32_t amax, float largest) {
    if (amax == 0 || amax >= infinite_magnitude) return;
    const float wanted = largest / std::bit_cast<float>(amax);
    scale = wanted < FLT_MAX ? wanted : FLT_MAX;
  }
};

inline constexpr Index history_values = sizeof(AmaxHistory) / sizeof(float);

/// A quantiser's scales. Each amax is given as `magnitude_bits`.
class Scaler {
 public:
  struct BlockScale {
    float multiplier;      ///< Of the values, before they are rounded.
    std::uint32_t stored;  ///< A byte, or the bits of the inverse in FP32.
  };

  Scaler() = default;
  explicit Scaler(const Quantizer& quantizer);

  MANTISSA_SHARED const ElementCode& code() const { return code_; }
  /// The limit of the magnitudes that count for an amax. `fp8` leaves out infinity and NaN.
  MANTISSA_SHARED std::int32_t max_counted() const { return max_counted_; }

  /// `history` is null unless the rule is delayed.
  MANTISSA_SHARED float tensor_scale(std::int32_t amax, const AmaxHistory* history) const {
    if (history != nullptr) return history->scale == 0 ? 1 : history->scale;
    if (scaling_.rule == ScaleRule::TwoLevel) {
      const float scale = capped(code_.largest() * 448 / std::bit_cast<float>(amax));
      return scale == 0 || amax == 0 ? 1 : scale;
    }
    if (scaling_.granularity != Granularity::Tensor) return 1;
    if (scaling_.rule == ScaleRule::Current) return fp32_scale(amax);
    if (amax == 0) return 1;
    const float room = code_.largest() / std::bit_cast<float>(amax);
    return power_below(room < 0x1p-120F ? 0x1p-120F : room > 0x1p120F ? 0x1p120F : room);
  }

  MANTISSA_SHARED static PackedHeader header(std::int32_t amax, float tensor_scale) {
    const float inverse = 1 / tensor_scale;
    return {amax < infinite_magnitude ? inverse : std::bit_cast<float>(nan_bits), inverse};
  }

  MANTISSA_SHARED BlockScale block_scale(std::int32_t amax, float tensor_scale) const {
    if (scaling_.is_per_tensor()) return {tensor_scale, 0};
    if (scaling_.rule == ScaleRule::TwoLevel) {
      const std::int32_t stored =
          e4m3_.nearest(std::bit_cast<float>(amax) * (tensor_scale * (1 / code_.largest())));
      return {capped(1 / (e4m3_.value(stored) * (1 / tensor_scale))),
              static_cast<std::uint32_t>(stored)};
    }
    if (scaling_.rule < ScaleRule::MxUp) {
      const float scale = fp32_scale(amax);
      return {scale, std::bit_cast<std::uint32_t>(1 / scale)};
    }
    // The quotient's own bits say whether to round up: a logarithm errs just above a power of two.
    const std::int32_t ratio = magnitude_bits(std::bit_cast<float>(amax) / code_.largest());
    std::int32_t byte = scaling_.rule == ScaleRule::MxUp
                            ? (ratio <= 0x40'0000 ? 0 : ((ratio - 1) >> 23) + 1)
                            : (amax >> 23) - ((magnitude_bits(code_.largest()) >> 23) - 127);
    byte = byte < 0 ? 0 : byte > 254 ? 254 : byte;
    if (amax > infinite_magnitude) return {std::bit_cast<float>(nan_bits), 255};
    return {from_e8m0(254 - byte), static_cast<std::uint32_t>(byte)};
  }

  /// What a block's elements are multiplied by, before the tensor's inverse scale.
  MANTISSA_SHARED float block_factor(std::uint32_t stored) const {
    if (scaling_.rule < ScaleRule::MxUp) return std::bit_cast<float>(stored);
    const auto byte = static_cast<std::int32_t>(stored);
    return scaling_.rule == ScaleRule::TwoLevel ? e4m3_.value(byte) : from_e8m0(byte);
  }

 private:
  MANTISSA_SHARED static float capped(float scale) { return scale > FLT_MAX ? FLT_MAX : scale; }

  MANTISSA_SHARED static float power_below(float value) {
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & float_infinity_bits);
  }

  MANTISSA_SHARED static float from_e8m0(std::int32_t byte) {
    return std::bit_cast<float>(byte == 0 ? 0x40'0000 : byte == 255 ? nan_bits : byte << 23);
  }

  /// As in torchao, which divides in FP64, and takes no amax to be below 1e-12.
  MANTISSA_SHARED float fp32_scale(std::int32_t amax) const {
    if (amax >= infinite_magnitude) return std::bit_cast<float>(nan_bits);
    const auto greatest = std::bit_cast<float>(amax);
    const float scale = greatest <= 1e-12F ? largest_scale_ : code_.largest() / greatest;
    return scaling_.rule == ScaleRule::PowerOfTwo ? power_below(scale) : scale;
  }

  Scaling scaling_;
  ElementCode code_, e4m3_;
  std::int32_t max_counted_ = 0;
  float largest_scale_ = 0;
};

/// For stochastic rounding: random bits by an element's place, from 32-bit steps that vectorise.
MANTISSA_SHARED inline std::uint32_t element_bits(std::uint64_t key, std::uint32_t place) {
  std::uint32_t bits = (place + static_cast<std::uint32_t>(key)) * 0x9e37'79b9U;
  bits = (bits ^ (bits >> 16) ^ static_cast<std::uint32_t>(key >> 32)) * 0x85eb'ca6bU;
  bits = (bits ^ (bits >> 13)) * 0xc2b2'ae35U;
  return bits ^ (bits >> 16);
}

inline constexpr int hadamard_size = 16;

/// Transformer Engine's random Hadamard transform of 16 values multiplies value i by this, and then
/// takes the sums and differences of the values that are 1, 2, 4 and 8 apart, in turn.
MANTISSA_SHARED constexpr float hadamard_factor(int i) {
  return ((0b1101'0111'1110'1000 >> i) & 1) != 0 ? -0.25F : 0.25F;
}

/// `at(i)` is a reference to value i.
template <class At>
MANTISSA_SHARED void hadamard_transform(const At& at) {
  for (int i = 0; i < hadamard_size; ++i) at(i) *= hadamard_factor(i);
  for (int distance = 1; distance < hadamard_size; distance *= 2) {
    for (int i = 0; i < hadamard_size; ++i) {
      if ((i & distance) != 0) continue;
      const float sum = at(i) + at(i + distance);
      at(i + distance) = at(i) - at(i + distance);
      at(i) = sum;
    }
  }
}

}  // namespace mantissa
