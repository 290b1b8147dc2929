#include "core/graph/state_layout.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace mantissa {
namespace {

DType stored_type(Role role, const Recipe& recipe) {
  if (role == Role::Counter) return DType::F64;
  return storage_of(role == Role::Matrix ? recipe.weights : recipe.norm);
}

}  // namespace

TensorId add_tensor(std::vector<Tensor>& tensors, Tensor tensor) {
  constexpr double most_elements = 0x1p42;
  const Shape& shape = tensor.shape;
  double elements = 1;
  for (const Index extent : {shape.n, shape.h, shape.w, shape.c}) {
    elements *= static_cast<double>(extent);
  }
  if (elements > most_elements) {
    throw InputError(fmt::format(
        "The tensor \"{}\" would hold {:.1e} values, more than any memory. Lower the batch, the "
        "resolution or the width.",
        tensor.name, elements));
  }
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size() - 1);
}

StateLayout lay_out_state(const Model& model, const Recipe& recipe, const OptimizerRule& rule) {
  StateLayout layout;
  const auto place = [&](std::string name, DType type, Shape shape, Purpose purpose) {
    const TensorId id = add_tensor(
        layout.tensors, {std::move(name), type, shape, purpose, Space::State, layout.bytes});
    layout.bytes += layout.tensors.back().padded_bytes();
    return id;
  };

  for (const Parameter& parameter : model.parameters) {
    ParameterState& state = layout.parameters.emplace_back();
    const DType type = stored_type(parameter.role, recipe);
    state.value = place(parameter.name, type, parameter.shape, Purpose::Weights);
    if (!parameter.is_trained()) continue;
    if (recipe.master_copy && size_of(type) < size_of(DType::F32)) {
      state.master =
          place(parameter.name + " master", DType::F32, parameter.shape, Purpose::MasterCopy);
    }
    const auto moment = [&](const char* suffix) {
      return place(parameter.name + suffix, storage_of(recipe.optimizer), parameter.shape,
                   Purpose::OptimizerState);
    };
    const bool adam = rule.kind == OptimizerKind::Adam;
    if (adam || rule.beta1 != 0) state.first_moment = moment(" first moment");
    if (adam) state.second_moment = moment(" second moment");
  }

  constexpr Shape control{.c = sizeof(UpdateControl) / sizeof(double)};
  for (const Network& network : model.networks) {
    layout.controls.push_back(
        place(network.name + " control", DType::F64, control, Purpose::OptimizerState));
  }
  return layout;
}

}  // namespace mantissa
