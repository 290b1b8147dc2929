// What several ops require of their inputs' shapes. A fault is an `InputError` with a clause.
#pragma once

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/graph/op_def.hpp"

namespace mantissa::ops {

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> fault, Arguments&&... arguments) {
  if (!holds) throw InputError(fmt::format(fault, std::forward<Arguments>(arguments)...));
}

inline void require_images(const Dims& x) {
  require(x.size() == 4, "it takes images (N×C×H×W), not {}", to_text(x));
}

/// The output of a window that slides over the images `x`.
inline Dims windowed(const Dims& x, Window window, Index channels) {
  require(x[2] + 2 * window.y.padding >= window.y.span() &&
              x[3] + 2 * window.x.padding >= window.x.span(),
          "its kernel of {} is larger than its input of {}×{} pixels. Raise the resolution",
          std::max(window.y.span(), window.x.span()), x[2], x[3]);
  return {x[0], channels, window.y.output_extent(x[2]), window.x.output_extent(x[3])};
}

/// `, stride=2`, or nothing for the default.
inline std::string python_argument(std::string_view name, auto value, auto default_value) {
  return value == default_value ? "" : fmt::format(", {}={}", name, value);
}

/// Model files have only square windows.
inline std::string window_arguments(Window window, Index default_stride) {
  return std::to_string(window.x.size) +
         python_argument("stride", window.x.stride, default_stride) +
         python_argument("padding", window.x.padding, 0) +
         python_argument("dilation", window.x.dilation, 1);
}

}  // namespace mantissa::ops
