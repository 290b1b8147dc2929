// A tensor's logical shape: any rank, in PyTorch's order.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

/// The first dimension of an activation is the batch.
using Dims = std::vector<Index>;

Index numel(const Dims& dims);
/// The same as a double, which cannot overflow.
double count_of(const Dims& dims);

Dims with_batch(Dims dims, Index batch);

/// The axis of a prediction that cross-entropy takes its classes from.
inline std::size_t class_axis(const Dims& prediction) {
  return prediction.size() == 4 ? 1 : prediction.size() - 1;
}

/// What tensors of these shapes broadcast to. Throws `InputError`, with a clause, if they do not.
Dims broadcast(std::span<const Dims> shapes);

/// A shape that an op holds, one of whose dimensions may grow with the batch.
struct BatchedDims {
  Dims dims;
  std::optional<std::size_t> batch_axis;

  BatchedDims rebatched(Index from, Index to) const;
};

/// `64×3×32×32`
std::string to_text(const Dims& dims);
/// One example, without the batch: `64×56×56`, or `512` for an image of one pixel.
std::string example_text(const Dims& dims);

/// Throws `InputError` if a tensor is so large that sums of sizes could overflow.
void check_size(std::string_view name, const Dims& dims);

}  // namespace mantissa
