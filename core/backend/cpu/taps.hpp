// Which of a window's taps join a pixel to the other side of a convolution, along one axis.
#pragma once

#include "core/backend/op.hpp"

namespace mantissa::cpu {

/// From the output's side the taps are consecutive, and so are their sources. From the input's
/// they lie a stride apart, and their sources run backwards.
struct Taps {
  Index target;
  Index source;  ///< Of the first tap.
  Index first;
  Index count;

  static constexpr Taps of_output(const Window& window, Index target, Index sources) {
    const Index start = target * window.stride - window.padding;
    const Index first = std::max<Index>(0, -start);
    return unless_none(
        {target, start + first, first, std::min(window.size, sources - start) - first});
  }

  static constexpr Taps of_input(const Window& window, Index target, Index sources) {
    const Index source = std::min(sources - 1, (target + window.padding) / window.stride);
    const Index first = target + window.padding - source * window.stride;
    return unless_none({target, source, first,
                        std::min(source + 1, ceil_div(window.size - first, window.stride))});
  }

  bool is_like(const Taps& other) const { return first == other.first && count == other.count; }

 private:
  static constexpr Taps unless_none(Taps taps) {
    return taps.count > 0 ? taps : Taps{taps.target, 0, 0, 0};
  }
};

}  // namespace mantissa::cpu
