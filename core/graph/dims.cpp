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
