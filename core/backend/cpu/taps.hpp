// Which of a window's taps join a pixel to the other side of a convolution, along one axis.
#pragma once

#include <numeric>

#include "core/backend/op.hpp"

namespace mantissa::cpu {

/// From the output's side the taps are consecutive, and their sources lie a dilation apart. From
/// the input's they lie `tap_step` apart, and their sources run backwards by `source_step`.
struct Taps {
  Index target;
  Index source;  ///< Of the first tap.
  Index first;
  Index count;

  static constexpr Index tap_step(const Slide& slide) {
    return slide.stride / std::gcd(slide.stride, slide.dilation);
  }
  static constexpr Index source_step(const Slide& slide) {
    return slide.dilation / std::gcd(slide.stride, slide.dilation);
  }

  static constexpr Taps of_output(const Slide& slide, Index target, Index sources) {
    const Index start = target * slide.stride - slide.padding;
    const Index first = ceil_div(std::max<Index>(0, -start), slide.dilation);
    const Index end = ceil_div(std::max<Index>(0, sources - start), slide.dilation);
    return unless_none(
        {target, start + first * slide.dilation, first, std::min(slide.size, end) - first});
  }

  static constexpr Taps of_input(const Slide& slide, Index target, Index sources) {
    for (Index first = 0; first < slide.size; ++first) {
      const Index start = target + slide.padding - first * slide.dilation;
      const Index source = start / slide.stride;
      if (start < 0 || start % slide.stride != 0 || source >= sources) continue;
      return {
          target, source, first,
          std::min(source / source_step(slide) + 1, ceil_div(slide.size - first, tap_step(slide)))};
    }
    return {target, 0, 0, 0};
  }

  bool is_like(const Taps& other) const { return first == other.first && count == other.count; }

 private:
  static constexpr Taps unless_none(Taps taps) {
    return taps.count > 0 ? taps : Taps{taps.target, 0, 0, 0};
  }
};

}  // namespace mantissa::cpu
