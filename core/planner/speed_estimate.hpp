// How fast eager PyTorch would train on a named GPU. docs/planner.md has the method and its error.
#pragma once

#include "core/graph/step_work.hpp"
#include "core/numeric/recipe.hpp"
#include "core/planner/gpus.hpp"

namespace mantissa {

enum class ImageLayout : std::uint8_t { Nchw, Nhwc };

/// The same for every GPU and model. tests/bench/speed_calibration.cpp fits them.
struct SpeedConstants {
  double plain_share = 0.7;       ///< Of the peak rate, that matmuls reach without tensor cores.
  double tensor_share = 1;        ///< And with them.
  double bandwidth_share = 0.93;  ///< Of the peak, that ops reach on values of four bytes or more.
  double narrow_share = 0.74;     ///< And on those of two.
  double layout_passes = 2.3;     ///< That tensor cores add to each NCHW image, to transpose it.
  double depthwise_passes = 1.9;  ///< What a value costs a depthwise convolution, in plain passes.
  double op_us = 81;              ///< The host's time to start an op.
};

struct SpeedEstimate {
  Index batch = 1;
  /// The parts of a step. Each of the last two counts only what the parts before it do not hide.
  double arithmetic_ms = 0;
  double memory_ms = 0;
  double overhead_ms = 0;
  double rounding_share = 0;  ///< Of the step, that casts to FP8 or a custom format add.

  /// The range is the central number divided and multiplied by this.
  static constexpr double spread = 1.35;

  double step_ms() const { return arithmetic_ms + memory_ms + overhead_ms; }
  double central() const { return 1e3 * static_cast<double>(batch) / step_ms(); }
  double low() const { return central() / spread; }
  double high() const { return central() * spread; }
  bool is_overhead_bound() const { return overhead_ms > step_ms() / 2; }
};

/// Some layers' work, and the recipe as they see it.
struct RecipeWork {
  StepWork work;
  Recipe recipe;
};

SpeedEstimate estimate_speed(std::span<const RecipeWork> parts, Index batch, const GpuSpec& gpu,
                             ImageLayout layout = ImageLayout::Nchw,
                             const SpeedConstants& constants = {});
/// For a step's total work, which cannot tell the recipe's layers apart.
SpeedEstimate estimate_speed(const StepWork& work, Index batch, const Recipe& recipe,
                             const GpuSpec& gpu, ImageLayout layout = ImageLayout::Nchw,
                             const SpeedConstants& constants = {});

/// An estimate is not good for more.
double to_two_digits(double estimate);

std::string central_text(const SpeedEstimate& estimate);
/// `310 (230 to 420)`
std::string range_text(const SpeedEstimate& estimate);

/// What sets its time, and why the format does or does not help.
std::string explain_speed(const SpeedEstimate& estimate, const Recipe& recipe, const GpuSpec& gpu);

}  // namespace mantissa
