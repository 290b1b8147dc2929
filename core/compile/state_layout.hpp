// Where a run's lasting tensors lie in its one state buffer.
#pragma once

#include "core/graph/model.hpp"
#include "core/numeric/recipe.hpp"

namespace mantissa {

struct ParameterState {
  TensorId value = no_tensor;
  TensorId master = no_tensor;
  TensorId first_moment = no_tensor;
  TensorId second_moment = no_tensor;
  Format format = Format::FP32;
  Format moment_format = Format::FP32;

  /// What updates go to.
  TensorId kept() const { return master != no_tensor ? master : value; }
};

/// Every program of a run begins its tensor table with `tensors`, so their ids hold in all.
struct StateLayout {
  std::vector<Tensor> tensors;
  std::vector<ParameterState> parameters;  ///< In the model's order.
  std::vector<TensorId> controls;          ///< An `UpdateControl` for each network.
  Index bytes = 0;
};

StateLayout lay_out_state(const Model& model, const Recipe& recipe, const OptimizerRule& rule);

/// Throws `InputError` if a tensor is so large that sums of sizes could overflow.
void check_extent(std::string_view name, const Shape& shape);

/// Appends a tensor, with that check.
TensorId add_tensor(std::vector<Tensor>& tensors, Tensor tensor);

}  // namespace mantissa
