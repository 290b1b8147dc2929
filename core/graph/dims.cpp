#include "core/graph/dims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <numeric>

#include "core/base/error.hpp"

namespace mantissa {

Index numel(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), Index{1}, std::multiplies<>());
}

double count_of(const Dims& dims) {
  double count = 1;
  for (const Index extent : dims) count *= static_cast<double>(extent);
  return count;
}

Dims with_batch(Dims dims, Index batch) {
  dims.front() = batch;
  return dims;
}

Dims broadcast(std::span<const Dims> shapes) {
  Dims result;
  for (const Dims& dims : shapes) {
    if (dims.size() > result.size()) result.insert(result.begin(), dims.size() - result.size(), 1);
    auto extent = result.rbegin();
    for (auto own = dims.rbegin(); own != dims.rend(); ++own, ++extent) {
      if (*extent == 1) *extent = *own;
      if (*own == 1 || *own == *extent) continue;
      throw InputError(
          fmt::format("{} and {} do not broadcast", to_text(shapes.front()), to_text(dims)));
    }
  }
  return result;
}

BatchedDims BatchedDims::rebatched(Index from, Index to) const {
  BatchedDims result = *this;
  if (batch_axis) result.dims[*batch_axis] = dims[*batch_axis] / from * to;
  return result;
}

std::string to_text(const Dims& dims) {
  return dims.empty() ? "scalar" : fmt::format("{}", fmt::join(dims, "×"));
}

std::string example_text(const Dims& dims) {
  if (dims.size() == 4 && dims[2] == 1 && dims[3] == 1) return std::to_string(dims[1]);
  return to_text(Dims(dims.begin() + 1, dims.end()));
}

void check_size(std::string_view name, const Dims& dims) {
  if (count_of(dims) <= 0x1p42) return;
  throw InputError(fmt::format(
      "A tensor of {} would hold {:.1e} values, more than any memory. Lower the batch, the "
      "resolution or the width.",
      name, count_of(dims)));
}

}  // namespace mantissa
