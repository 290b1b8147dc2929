// The settings that are compiled into a step.
#pragma once

#include <numbers>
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

struct Augmentation {
  bool flips = false;
  bool crops = false;

  /// A crop is taken from the image padded by so many pixels: 4 at 32, as is usual for CIFAR.
  constexpr Index max_shift(Index side) const { return crops ? std::max<Index>(1, side / 8) : 0; }
  constexpr bool is_on() const { return flips || crops; }
};

enum class Decay : std::uint8_t { All, Matrices };
enum class Recompute : std::uint8_t { None, Blocks };
enum class Schedule : std::uint8_t { Constant, Cosine, Linear };

/// The learning rate's course over a run.
struct RateSchedule {
  Schedule kind = Schedule::Constant;
  Index warmup = 0;
  Index steps = 1;

  constexpr bool is_constant() const { return kind == Schedule::Constant && warmup == 0; }
  /// Of the learning rate, at a step that counts from zero.
  double share_at(Index step) const {
    if (step < warmup) return static_cast<double>(step + 1) / static_cast<double>(warmup);
    if (kind == Schedule::Constant) return 1;
    const double progress =
        std::min(1.0, static_cast<double>(step - warmup) /
                          static_cast<double>(std::max<Index>(1, steps - warmup)));
    return kind == Schedule::Linear ? 1 - progress
                                    : (1 + std::cos(std::numbers::pi * progress)) / 2;
  }
};

struct StepOptions {
  Index batch = 1;
  OptimizerRule rule;
  PixelRange pixel_range = PixelRange::Signed;
  Index seed = 0;  ///< For stochastic rounding and a GAN's samples.
  double label_smoothing = 0;
  std::vector<PixelScale> normalization;  ///< If there is any, it replaces the range.
  Index accumulate = 1;                   ///< Batches in a step.
  RateSchedule schedule;
  Decay decay = Decay::All;
  Augmentation augmentation;
  Recompute recompute = Recompute::None;

  Index step_examples() const { return batch * accumulate; }
  /// Whether weight decay applies to a parameter with so many dimensions.
  bool decays(std::size_t rank) const { return decay == Decay::All || rank >= 2; }

  /// One for all channels, or one for each of three.
  std::vector<PixelScale> pixel_scales() const {
    return normalization.empty() ? std::vector{scale_of(pixel_range)} : normalization;
  }
};

}  // namespace mantissa
