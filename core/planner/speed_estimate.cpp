#include "core/planner/speed_estimate.hpp"

#include <fmt/core.h>

namespace mantissa {
namespace {

/// A custom format counts as the type that holds it, and so does FP8 outside its matmuls.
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

/// Whether a matmul's inputs are first rounded by ops of their own.
bool rounds_operands(const Recipe& recipe) {
  const auto is_native = [](Format format) {
    return is_storable(format) || format == Format::TF32;
  };
  return recipe.scaled_operands || !is_native(recipe.compute_format) ||
         !is_native(recipe.gradient_compute_format);
}

/// The eager ops that cast one input of a matmul, and the bytes that they move for each value.
struct CastCost {
  double ops, bytes;
};

/// Clamp (2 + 2 bytes), cast (2 + 1), and the transposed copy that FP8 matmuls need (1 + 1).
constexpr CastCost plain_cast{3, 9};
/// Abs (2 + 2) and max (2); five ops on the scale; widen (2 + 4), multiply (4 + 4), clamp (4 + 4),
/// cast (4 + 1) and transpose (1 + 1).
constexpr CastCost scaled_cast{12, 35};

struct Times {
  double arithmetic = 0;
  double matmul_traffic = 0;
  double other_traffic = 0;
  double host = 0;

  double device() const { return overlapped(arithmetic, matmul_traffic) + other_traffic; }
  double step() const { return overlapped(device(), host); }
};

void add_work(const RecipeWork& part, const GpuSpec& gpu, ImageLayout layout,
              const SpeedConstants& constants, Times& ms) {
  const auto& [work, recipe] = part;
  const Format format = matmul_format(recipe);
  // PyTorch has FP8 matmuls, but no FP8 convolutions.
  const bool is_in_fp8 = is_fp8(recipe.compute_format) && gpu.tensor_cores && gpu.fp8_tflops > 0 &&
                         work.image_values == 0;
  const double tflops = is_in_fp8 ? gpu.fp8_tflops : gpu.tflops(format);
  const bool on_tensor_cores = is_in_fp8 || (tflops > 0 && !holds(format, Format::FP32));
  const double flops_per_ms = 1e9 * (tflops > 0 ? tflops : gpu.fp32_tflops) *
                              (on_tensor_cores ? constants.tensor_share : constants.plain_share);
  const auto moving_ms = [&](double values, Format stored) {
    const auto size = static_cast<double>(size_of(storage_of(stored)));
    return values * size /
           (1e6 * gpu.bandwidth_gb_s *
            (size < 4 ? constants.narrow_share : constants.bandwidth_share));
  };

  const bool transposes = on_tensor_cores && layout == ImageLayout::Nchw;
  const double passes = work.other_values + constants.depthwise_passes * work.depthwise_values +
                        (transposes ? constants.layout_passes * work.image_values : 0);
  const bool casts = storage_of(recipe.weights) != storage_of(format) ||
                     (recipe.master_copy && !holds(recipe.weights, Format::FP32));
  ms.arithmetic += work.matmul_flops / flops_per_ms;
  ms.matmul_traffic += moving_ms(work.matmul_values, format);
  ms.other_traffic += moving_ms(passes, format) + moving_ms(work.weight_values, recipe.optimizer);
  ms.host += 1e-3 * constants.op_us * (work.ops + (casts ? work.casts : 0));
}

/// Two of each matmul's three tensors are inputs.
void add_rounding(const RecipeWork& part, const GpuSpec& gpu, const SpeedConstants& constants,
                  Times& ms) {
  const auto& [work, recipe] = part;
  const CastCost cost = recipe.scaled_operands ? scaled_cast : plain_cast;
  // An older run has only autocast's casts, of which a layer with a bias has four to three matmuls.
  const double matmuls = work.matmuls > 0 ? work.matmuls : 0.75 * work.casts;
  ms.other_traffic += cost.bytes * work.matmul_values * 2 / 3 /
                      (1e6 * gpu.bandwidth_gb_s * constants.bandwidth_share);
  ms.host += 1e-3 * constants.op_us * cost.ops * 2 * matmuls;
}

/// What sets its time, where that is not overhead.
std::string explain_device(const SpeedEstimate& estimate, Format format, const GpuSpec& gpu) {
  const auto percent = [&](double ms) { return 100 * ms / estimate.step_ms(); };
  std::string text =
      estimate.arithmetic_ms > estimate.memory_ms
          ? fmt::format("Arithmetic is {:.0f}% of a step.", percent(estimate.arithmetic_ms))
          : fmt::format("Memory traffic is {:.0f}% of a step.", percent(estimate.memory_ms));
  if (gpu.tflops(format) == 0) {
    text +=
        fmt::format(" The GPU has no tensor cores for {}, so it multiplies in FP32{}.",
                    info(format).title(), format == Format::TF32 ? "" : ", and saves only traffic");
  } else if (format == Format::FP64) {
    text += fmt::format(" The GPU's FP64 rate is 1/{:.0f} of its FP32 rate.",
                        std::max(1.0, gpu.fp32_tflops / gpu.tflops(format)));
  }
  return text;
}

}  // namespace

SpeedEstimate estimate_speed(std::span<const RecipeWork> parts, Index batch, const GpuSpec& gpu,
                             ImageLayout layout, const SpeedConstants& constants) {
  Times ms;
  for (const RecipeWork& part : parts) add_work(part, gpu, layout, constants, ms);
  const double without_rounding = ms.step();
  for (const RecipeWork& part : parts) {
    if (rounds_operands(part.recipe)) add_rounding(part, gpu, constants, ms);
  }
  return {batch, ms.arithmetic, ms.device() - ms.arithmetic, ms.step() - ms.device(),
          1 - without_rounding / ms.step()};
}

SpeedEstimate estimate_speed(const StepWork& work, Index batch, const Recipe& recipe,
                             const GpuSpec& gpu, ImageLayout layout,
                             const SpeedConstants& constants) {
  const RecipeWork whole{work, recipe};
  return estimate_speed({&whole, 1}, batch, gpu, layout, constants);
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
  const bool rounds = estimate.rounding_share > 0;
  std::string text =
      estimate.is_overhead_bound()
          ? fmt::format("Overhead is {:.0f}% of a step: the GPU waits for its ops to be started{}.",
                        100 * estimate.overhead_ms / estimate.step_ms(),
                        rounds ? "" : ", so the format hardly matters")
          : explain_device(estimate, matmul_format(recipe), gpu);
  if (!rounds) return text;
  return text + fmt::format(
                    " Casting the inputs of its matmuls takes {:.0f}% of a step. That is counted "
                    "from eager ops and not fitted to measurements; torch.compile fuses these ops.",
                    100 * estimate.rounding_share);
}

}  // namespace mantissa
