// The window of a convolution or a pooling layer.
#pragma once

#include <string>

#include "core/base/index.hpp"

namespace mantissa {

/// How a window slides along one axis.
struct Slide {
  Index size = 1;
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;

  /// From its first tap to its last.
  constexpr Index span() const { return (size - 1) * dilation + 1; }
  constexpr Index output_extent(Index input) const {
    return (input + 2 * padding - span()) / stride + 1;
  }
  constexpr Index input_extent(Index output) const {
    return (output - 1) * stride + span() - 2 * padding;
  }
  bool operator==(const Slide&) const = default;
};

struct Window {
  constexpr Window() = default;
  constexpr Window(Slide down, Slide across) : y(down), x(across) {}
  /// A square one.
  constexpr Window(Index size, Index stride, Index padding)
      : y{size, stride, padding}, x{size, stride, padding} {}

  constexpr Index taps() const { return y.size * x.size; }
  constexpr bool is_dilated() const { return y.dilation > 1 || x.dilation > 1; }
  bool operator==(const Window&) const = default;

  Slide y, x;
};

/// As in `kernel 3, stride 2, padding 1` or `kernel 1×7, stride 1, padding 0×3`.
inline std::string to_text(const Window& window) {
  const auto both = [&](Index Slide::*member) {
    const std::string down = std::to_string(window.y.*member);
    return window.y.*member == window.x.*member ? down
                                                : down + "×" + std::to_string(window.x.*member);
  };
  return "kernel " + both(&Slide::size) + ", stride " + both(&Slide::stride) + ", padding " +
         both(&Slide::padding) +
         (window.is_dilated() ? ", dilation " + both(&Slide::dilation) : "");
}

}  // namespace mantissa
