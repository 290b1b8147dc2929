#include "core/planner/speed_estimate.hpp"

#include <fmt/core.h>

namespace mantissa {
namespace {

/// PyTorch has no matmuls in FP8 or a custom format, so they count as the type that holds them.
Format matmul_format(const Recipe& recipe) {
  return recipe.compute_format == Format::TF32 ? Format::TF32
                                               : format_of(storage_of(recipe.activations));
}

/// Two kinds of work that go on together: the longer counts in full, and the other partly.
double overlapped(double a, double b) {
  return std::hypot(a, b);
}

std::string two_digits(double value) {
  return fmt::format("{:.{}f}", to_two_digits(value), value < 1 ? 2 : value < 10 ? 1 : 0);
}

}  // namespace

SpeedEstimate estimate_speed(const StepWork& work, Index batch, const Recipe& recipe,
                             const GpuSpec& gpu, Layout layout, const SpeedConstants& constants) {
  const Format format = matmul_format(recipe);
  const bool is_native = gpu.tflops(format) > 0;
  const bool on_tensor_cores = is_native && !holds(format, Format::FP32);
  const double flops_per_ms = 1e9 * (is_native ? gpu.tflops(format) : gpu.fp32_tflops) *
                              (on_tensor_cores ? constants.tensor_share : constants.plain_share);
  const auto moving_ms = [&](double values, Format stored) {
    const auto size = static_cast<double>(size_of(storage_of(stored)));
    return values * size /
           (1e6 * gpu.bandwidth_gb_s *
            (size < 4 ? constants.narrow_share : constants.bandwidth_share));
  };

  const double arithmetic = work.matmul_flops / flops_per_ms;
  const bool transposes = on_tensor_cores && layout == Layout::Nchw;
  const double passes = work.other_values + constants.depthwise_passes * work.depthwise_values +
                        (transposes ? constants.layout_passes * work.image_values : 0);
  const double device = overlapped(arithmetic, moving_ms(work.matmul_values, format)) +
                        moving_ms(passes, format) + moving_ms(work.weight_values, recipe.optimizer);
  const bool casts = storage_of(recipe.weights) != storage_of(format) || recipe.master_copy;
  const double host = 1e-3 * constants.op_us * (work.ops + (casts ? work.casts : 0));
  return {batch, arithmetic, device - arithmetic, overlapped(device, host) - device};
}

double to_two_digits(double estimate) {
  if (estimate == 0) return 0;
  const double place = std::pow(10, std::floor(std::log10(std::abs(estimate))) - 1);
  return std::round(estimate / place) * place;
}

std::string central_text(const SpeedEstimate& estimate) {
  return two_digits(estimate.central());
}

std::string range_text(const SpeedEstimate& estimate) {
  return fmt::format("{} ({} to {})", central_text(estimate), two_digits(estimate.low()),
                     two_digits(estimate.high()));
}

std::string explain_speed(const SpeedEstimate& estimate, const Recipe& recipe, const GpuSpec& gpu) {
  const auto percent = [&](double ms) { return 100 * ms / estimate.step_ms(); };
  if (estimate.is_overhead_bound()) {
    return fmt::format(
        "Overhead is {:.0f}% of a step: the GPU waits for its ops to be started, so the format "
        "hardly matters.",
        percent(estimate.overhead_ms));
  }
  const Format format = matmul_format(recipe);
  const std::string title = info(format).title();
  std::string text =
      estimate.arithmetic_ms > estimate.memory_ms
          ? fmt::format("Arithmetic is {:.0f}% of a step.", percent(estimate.arithmetic_ms))
          : fmt::format("Memory traffic is {:.0f}% of a step.", percent(estimate.memory_ms));
  if (gpu.tflops(format) == 0) {
    text += fmt::format(" The GPU has no tensor cores for {}, so it multiplies in FP32{}.", title,
                        format == Format::TF32 ? "" : ", and saves only traffic");
  } else if (format == Format::FP64) {
    text += fmt::format(" The GPU's FP64 rate is 1/{:.0f} of its FP32 rate.",
                        std::max(1.0, gpu.fp32_tflops / gpu.tflops(format)));
  }
  if (recipe.compute_format != format)
    text += fmt::format(" PyTorch has no such recipe, so this is for {}.", title);
  return text;
}

}  // namespace mantissa
