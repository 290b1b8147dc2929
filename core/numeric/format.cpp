#include "core/numeric/format.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace mantissa {
namespace {

constexpr std::array formats{
    FormatInfo{Format::FP64, "fp64", 11, 52, std::numeric_limits<double>::max()},
    FormatInfo{Format::FP32, "fp32", 8, 23, 0x1.fffffep127},
    FormatInfo{Format::TF32, "tf32", 8, 10, 0x1.ffcp127, false, true},
    FormatInfo{Format::FP16, "fp16", 5, 10, 65504},
    FormatInfo{Format::BF16, "bf16", 8, 7, 0x1.fep127},
    FormatInfo{Format::E4M3, "e4m3", 4, 3, 448, true},
    FormatInfo{Format::E5M2, "e5m2", 5, 2, 57344, true},
};

}  // namespace

std::span<const FormatInfo> all_formats() {
  return formats;
}

const FormatInfo& info(Format format) {
  return formats.at(static_cast<std::size_t>(format));
}

std::optional<Format> find_format(std::string_view name) {
  for (const FormatInfo& candidate : formats) {
    if (candidate.name == name) return candidate.format;
  }
  return std::nullopt;
}

double round_to(Format format, double value) {
  if (std::isnan(value) || value == 0) return value;
  const FormatInfo& target = info(format);
  double magnitude = std::abs(value);
  if (std::isfinite(magnitude)) {
    // Scaling by a power of two is exact, so the only rounding is to a whole number of last places.
    const int last_place =
        std::max(std::ilogb(magnitude), target.least_exponent()) - target.mantissa_bits;
    const double places = std::ldexp(magnitude, -last_place);
    magnitude =
        std::ldexp(target.ties_away ? std::round(places) : std::nearbyint(places), last_place);
  }
  if (magnitude > target.largest) {
    magnitude = target.saturates ? target.largest : std::numeric_limits<double>::infinity();
  }
  return std::copysign(magnitude, value);
}

}  // namespace mantissa
