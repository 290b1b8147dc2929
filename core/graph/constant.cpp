#include "core/graph/constant.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/base/error.hpp"

namespace mantissa {

void for_each_place(const Dims& dims, const std::function<void(Constant::Place)>& visit) {
  Dims place(dims.size());
  for (Index left = numel(dims); left > 0; --left) {
    visit(place);
    for (std::size_t axis = dims.size(); axis-- > 0; place[axis] = 0) {
      if (++place[axis] < dims[axis]) break;
    }
  }
}

Constant::Constant(Dims shape, std::vector<double> values, DType kind)
    : dims(std::move(shape)),
      type(kind),
      strided{.strides = row_major_strides(dims)},
      values_(std::make_shared<const std::vector<double>>(std::move(values))) {}

Constant Constant::generate(const Dims& shape, const Dims& varying, const Generator& value,
                            DType kind) {
  if (count_of(varying) > max_values) {
    throw InputError(fmt::format("it makes a constant of {:.1e} values, and the limit is {:.1e}",
                                 count_of(varying), max_values));
  }
  std::vector<double> values;
  values.reserve(numel(varying));
  for_each_place(varying, [&](Place place) { values.push_back(value(place)); });
  return Constant(varying, std::move(values), kind).expanded(shape);
}

Constant Constant::filled(const Dims& shape, double value, DType kind) {
  return Constant({}, {value}, kind).expanded(shape);
}

Dims Constant::varying() const {
  Dims result = dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (strided.strides[axis] == 0) result[axis] = 1;
  }
  return result;
}

double Constant::at(Place place) const {
  return values_->at(
      std::inner_product(place.begin(), place.end(), strided.strides.begin(), strided.offset));
}

std::vector<double> Constant::values() const {
  std::vector<double> all;
  for_each_place(varying(), [&](Place place) { all.push_back(at(place)); });
  return all;
}

std::optional<double> Constant::scalar() const {
  return numel(varying()) == 1 ? std::optional(at(Dims(dims.size()))) : std::nullopt;
}

Constant Constant::viewed(Dims shape, Strided place) const {
  Constant result = *this;
  result.dims = std::move(shape);
  result.strided = std::move(place);
  return result;
}

}  // namespace mantissa
