// The settings that are compiled into a step.
#pragma once

#include <vector>

#include "core/base/index.hpp"
#include "core/numeric/update_math.hpp"

namespace mantissa {

enum class PixelRange : std::uint8_t { Signed, Unit };

/// A pixel's value is its byte / divisor + offset.
struct PixelScale {
  double divisor, offset;
};

constexpr PixelScale scale_of(PixelRange range) {
  return range == PixelRange::Signed ? PixelScale{127.5, -1} : PixelScale{255, 0};
}

struct StepOptions {
  Index batch = 1;
  OptimizerRule rule;
  PixelRange pixel_range = PixelRange::Signed;
  Index seed = 0;  ///< For stochastic rounding and a GAN's samples.
  double label_smoothing = 0;
  std::vector<PixelScale> normalization;  ///< If there is any, it replaces the range.

  /// One for all channels, or one for each of three.
  std::vector<PixelScale> pixel_scales() const {
    return normalization.empty() ? std::vector{scale_of(pixel_range)} : normalization;
  }
};

}  // namespace mantissa
