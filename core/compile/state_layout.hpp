// Where a run's lasting tensors lie in its one state buffer.
#pragma once

#include "core/backend/tensor.hpp"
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
  std::vector<TensorId> controls;          ///< An `UpdateControl` for each parameter group.
  Index bytes = 0;
};

Format stored_format(const Model& model, const Recipe& recipe, std::size_t parameter);

/// `layouts` begins with the parameters'.
StateLayout lay_out_state(const Model& model, std::span<const Shape> layouts, const Recipe& recipe,
                          const OptimizerRule& rule);

/// Throws `InputError` if its fields cannot go together, or if it names a layer that the model
/// lacks.
void check_recipe(const Recipe& recipe, const Model& model);

}  // namespace mantissa
