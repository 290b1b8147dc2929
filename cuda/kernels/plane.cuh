// Finds a pixel's image, row and column.
#pragma once

#include <bit>
#include <limits>

#include "core/base/error.hpp"
#include "cuda/kernels/launch.cuh"

namespace mantissa::cuda {

/// Divides numbers below 2^31 by multiplying: the card has no instruction for a quotient.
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
          "the "
          "resolution.");
    }
  }

  __device__ Position position(Index pixel) const {
    const int line = width.quotient(static_cast<int>(pixel));
    const int image = height.quotient(line);
    return {image, line - image * height.value, static_cast<int>(pixel) - line * width.value};
  }

  __device__ Index pixel(int image, int y, int x) const {
    return (image * height.value + y) * width.value + x;
  }
};

}  // namespace mantissa::cuda
