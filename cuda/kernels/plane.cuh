// Finds a pixel's image, row and column, and the windows that it is in.
#pragma once

#include <bit>
#include <limits>

#include "core/base/error.hpp"
#include "cuda/kernels/launch.cuh"

namespace mantissa::cuda {

/// Divides numbers below 2^31 by multiplying: the GPU has no instruction for a quotient.
struct Divisor {
  int value;
  int shift = 31 + static_cast<int>(std::bit_width(static_cast<unsigned>(value) - 1));
  std::uint32_t multiplier = static_cast<std::uint32_t>(((1ULL << shift) + value - 1) / value);

  explicit Divisor(Index divisor) : value(static_cast<int>(divisor)) {}

  __device__ int quotient(int dividend) const {
    return static_cast<int>((std::uint64_t{multiplier} * static_cast<unsigned>(dividend)) >> shift);
  }
};

struct Position {
  int image, y, x;
};

/// The extents of a tensor's images.
struct Plane {
  Divisor height, width;

  explicit Plane(const Shape& shape) : height(shape.h), width(shape.w) {
    if (shape.pixels() > std::numeric_limits<int>::max()) {
      throw InputError(
          "A batch would hold over 2^31 pixels, which is too many for a GPU. Lower the batch or "
          "the resolution.");
    }
  }

  __device__ Position position(Index pixel) const {
    const int line = width.quotient(static_cast<int>(pixel));
    const int image = height.quotient(line);
    return {image, line - image * height.value, static_cast<int>(pixel) - line * width.value};
  }

  __device__ bool contains(int y, int x) const {
    // As unsigned numbers, negative ones are too large.
    return static_cast<unsigned>(y) < static_cast<unsigned>(height.value) &&
           static_cast<unsigned>(x) < static_cast<unsigned>(width.value);
  }

  __device__ Index pixel(int image, int y, int x) const {
    return (image * height.value + y) * width.value + x;
  }
};

/// A window on its way over an input.
struct Sliding {
  Plane input, output;
  int size, padding;
  Divisor stride;

  Sliding(const Shape& from, const Shape& to, const Window& window)
      : input(from),
        output(to),
        size(static_cast<int>(window.size)),
        padding(static_cast<int>(window.padding)),
        stride(window.stride) {}

  /// Where the window of an output's row or column starts.
  __device__ int start(int place) const { return place * stride.value - padding; }

  // The first and the last output row or column whose window covers an input's.
  __device__ int first_over(int place) const {
    return stride.quotient(std::max(0, place + padding - size + stride.value));
  }
  __device__ int last_over(int place, const Divisor& extent) const {
    return std::min(stride.quotient(place + padding), extent.value - 1);
  }
};

}  // namespace mantissa::cuda
