// For kernels that go through images a row at a time.
#pragma once

#include "core/backend/cpu/context.hpp"

namespace mantissa::cpu {

/// Chunks of exactly one unit each, such as an image row, whatever its length.
inline Chunks whole_units(const Shape& shape, Index unit) {
  Chunks chunks(shape.elements(), unit);
  chunks.length = unit;
  return chunks;
}

inline Range row_of(const Shape& shape, Index image, Index row) {
  const Index line = shape.w * shape.c;
  return {(image * shape.h + row) * line, (image * shape.h + row + 1) * line};
}

/// Calls `visit(output offset, input offset, position in the window)` for each pair of pixels
/// that one row of the window joins.
template <class Visit>
void for_each_tap(const Window& window, Index window_row, const Shape& input, const Shape& output,
                  const Visit& visit) {
  for (Index x = 0; x < output.w; ++x) {
    for (Index s = 0; s < window.x.size; ++s) {
      const Index column = x * window.x.stride - window.x.padding + s * window.x.dilation;
      if (column < 0 || column >= input.w) continue;
      visit(x * input.c, column * input.c, window_row * window.x.size + s);
    }
  }
}

/// Calls `visit(row of the window, input row)` for each that an output row takes in.
template <class Visit>
void for_each_row_under(const Window& window, Index output_row, const Shape& input,
                        const Shape& output, const Visit& visit) {
  const Index top = output_row % output.h * window.y.stride - window.y.padding;
  for (Index r = 0; r < window.y.size; ++r) {
    const Index row = top + r * window.y.dilation;
    if (row >= 0 && row < input.h) visit(r, row_of(input, output_row / output.h, row));
  }
}

/// Calls `visit(row of the window, output row)` for each that takes an input row in.
template <class Visit>
void for_each_row_over(const Window& window, Index input_row, const Shape& input,
                       const Shape& output, const Visit& visit) {
  for (Index r = 0; r < window.y.size; ++r) {
    const Index top = input_row % input.h + window.y.padding - r * window.y.dilation;
    if (top < 0 || top % window.y.stride != 0 || top / window.y.stride >= output.h) continue;
    visit(r, row_of(output, input_row / input.h, top / window.y.stride));
  }
}

}  // namespace mantissa::cpu
