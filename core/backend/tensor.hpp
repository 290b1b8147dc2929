// A tensor as a program sees it: a type, a shape and a place, but no data.
#pragma once

#include <array>
#include <string>

#include "core/backend/breakdown.hpp"
#include "core/base/index.hpp"
#include "core/numeric/dtype.hpp"

namespace mantissa {

/// Stored in this order. A filter is (outputs, rows, columns, inputs); a matrix is (n, 1, 1, c).
struct Shape {
  Index n = 1;
  Index h = 1;
  Index w = 1;
  Index c = 1;

  constexpr Index pixels() const { return n * h * w; }
  constexpr Index per_item() const { return h * w * c; }
  constexpr Index elements() const { return n * h * w * c; }
  constexpr Shape with_batch(Index batch) const { return {batch, h, w, c}; }
  bool operator==(const Shape&) const = default;
};

/// State lasts from step to step; the arena is one step's scratch.
enum class Space : std::uint8_t { State, Arena };

using TensorId = int;
inline constexpr TensorId no_tensor = -1;

/// Enough for cuBLASLt's default, and for any vector load.
inline constexpr Index tensor_alignment = 256;

struct Tensor {
  std::string name;
  DType type = DType::F32;
  Shape shape;
  Purpose purpose = Purpose::Activations;
  Space space = Space::Arena;
  Index offset = 0;
  TensorId view_of = no_tensor;  ///< The tensor whose memory this one names in another shape.

  Index bytes() const { return shape.elements() * size_of(type); }
  Index padded_bytes() const { return round_up(bytes(), tensor_alignment); }
};

inline std::byte* address_in(std::byte* state, std::byte* arena, const Tensor& tensor) {
  return (tensor.space == Space::State ? state : arena) + tensor.offset;
}

}  // namespace mantissa
