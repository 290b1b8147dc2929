#include "core/data/resize.hpp"

#include <cmath>

namespace mantissa {

Resizer::Resizer(ImageSize source, Index resolution, ImageSize whole)
    : source_(source),
      resolution_(resolution),
      rows_(taps_for(source.height, whole.height, resolution)),
      columns_(taps_for(source.width, whole.width, resolution)) {}

std::vector<Resizer::Taps> Resizer::taps_for(Index from, Index to, Index kept) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(1.0, step);
  const double cut = std::nearbyint(static_cast<double>(to - kept) / 2);
  std::vector<Taps> all(kept);
  for (Index target = 0; target < kept; ++target) {
    const double centre = (cut + static_cast<double>(target) + 0.5) * step - 0.5;
    Taps& taps = all[target];
    taps.first = std::max<Index>(0, static_cast<Index>(std::floor(centre - reach)) + 1);
    const Index end = std::min(from, static_cast<Index>(std::ceil(centre + reach)));
    float total = 0;
    for (Index pixel = taps.first; pixel < end; ++pixel) {
      const double distance = std::abs(static_cast<double>(pixel) - centre);
      total += taps.weights.emplace_back(static_cast<float>(1 - distance / reach));
    }
    for (float& weight : taps.weights) weight /= total;
  }
  return all;
}

void Resizer::resize(const std::uint8_t* source, std::uint8_t* target) const {
  const Index length = source_.width * source_.channels;
  const Index channels = source_.channels;
  if (source_.height == resolution_ && source_.width == resolution_) {
    std::copy_n(source, resolution_ * length, target);
    return;
  }
  std::vector<float> blended_rows(length);
  float* line = blended_rows.data();
  for (const Taps& row : rows_) {
    std::fill_n(line, length, 0.0F);
    const std::uint8_t* pixels = source + row.first * length;
    for (const float weight : row.weights) {
      for (Index i = 0; i < length; ++i) line[i] += weight * static_cast<float>(pixels[i]);
      pixels += length;
    }
    for (const Taps& column : columns_) {
      for (Index channel = 0; channel < channels; ++channel) {
        float value = 0.5F;  // so that truncation rounds
        Index position = column.first * channels + channel;
        for (const float weight : column.weights) {
          value += weight * line[position];
          position += channels;
        }
        *target++ = static_cast<std::uint8_t>(value);
      }
    }
  }
}

}  // namespace mantissa
