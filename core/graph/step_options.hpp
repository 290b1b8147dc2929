// The settings that are compiled into a step.
#pragma once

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
};

}  // namespace mantissa
