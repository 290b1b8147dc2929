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

  Divisor() : Divisor(1) {}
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

/// A `Slide`, in the integers that kernels use.
struct SlidingAxis {
  int size, span, padding;
  Divisor stride, dilation;

  explicit SlidingAxis(const Slide& slide)
      : size(static_cast<int>(slide.size)),
        span(static_cast<int>(slide.span())),
        padding(static_cast<int>(slide.padding)),
        stride(slide.stride),
        dilation(slide.dilation) {}

  /// Where the window of an output's row or column starts.
  __device__ int start(int place) const { return place * stride.value - padding; }

  /// The tap that joins an output to an input within its span, or -1 if that lies between two taps.
  __device__ int tap(int output, int input) const {
    const int reach = input - start(output);
    const int number = dilation.quotient(reach);
    return number * dilation.value == reach ? number : -1;
  }

  // Both give a first and a last place.
  __device__ std::array<int, 2> inputs_under(int output, const Divisor& extent) const {
    return {std::max(start(output), 0), std::min(start(output) + span, extent.value) - 1};
  }
  __device__ std::array<int, 2> outputs_over(int input, const Divisor& extent) const {
    return {stride.quotient(std::max(0, input + padding - span + stride.value)),
            std::min(stride.quotient(input + padding), extent.value - 1)};
  }
};

/// A window on its way over an input.
struct Sliding {
  Plane input, output;
  SlidingAxis y, x;

  Sliding(const Shape& from, const Shape& to, const Window& window)
      : input(from), output(to), y(window.y), x(window.x) {}

  /// Calls `visit(pixel, tap)` for each pixel of the other side that a tap joins to this one, which
  /// is of the output if `Forward`.
  template <bool Forward, class Visit>
  __device__ void for_each_tap(Index pixel, const Visit& visit) const {
    const Position at = (Forward ? output : input).position(pixel);
    const Plane& other = Forward ? input : output;
    const auto rows =
        Forward ? y.inputs_under(at.y, other.height) : y.outputs_over(at.y, other.height);
    const auto columns =
        Forward ? x.inputs_under(at.x, other.width) : x.outputs_over(at.x, other.width);
    for (int row = rows[0]; row <= rows[1]; ++row) {
      const int down = Forward ? y.tap(at.y, row) : y.tap(row, at.y);
      for (int column = columns[0]; down >= 0 && column <= columns[1]; ++column) {
        const int across = Forward ? x.tap(at.x, column) : x.tap(column, at.x);
        if (across >= 0) visit(other.pixel(at.image, row, column), down * x.size + across);
      }
    }
  }
};

}  // namespace mantissa::cuda
