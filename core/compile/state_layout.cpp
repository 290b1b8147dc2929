#include "core/compile/state_layout.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace mantissa {
namespace {

Format stored_format(Role role, const Recipe& recipe) {
  if (role == Role::Counter) return Format::FP64;
  return role == Role::Matrix ? recipe.weights : recipe.norm;
}

}  // namespace

void check_extent(std::string_view name, const Shape& shape) {
  constexpr double max_elements = 0x1p42;
  double elements = 1;
  for (const Index extent : {shape.n, shape.h, shape.w, shape.c}) {
    elements *= static_cast<double>(extent);
  }
  if (elements > max_elements) {
    throw InputError(fmt::format(
        "A tensor of {} would hold {:.1e} values, more than any memory. Lower the batch, the "
        "resolution or the width.",
        name, elements));
  }
}

TensorId add_tensor(std::vector<Tensor>& tensors, Tensor tensor) {
  check_extent(tensor.name, tensor.shape);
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

  std::vector<const Layer*> layer_of(model.parameters.size());
  for (const Layer* layer : model.trained_layers()) {
    for (const std::size_t parameter : layer->parameters) layer_of[parameter] = layer;
  }
  for (const Parameter& parameter : model.parameters) {
    const Recipe own = recipe.for_layer(*layer_of[layout.parameters.size()]);
    ParameterState& state = layout.parameters.emplace_back();
    state.format = stored_format(parameter.role, own);
    state.moment_format = own.optimizer;
    state.value =
        place(parameter.name, storage_of(state.format), parameter.shape, Purpose::Weights);
    if (!parameter.is_trained()) continue;
    if (own.master_copy && !holds(state.format, Format::FP32)) {
      state.master =
          place(parameter.name + " master", DType::F32, parameter.shape, Purpose::MasterCopy);
    }
    const auto moment = [&](const char* suffix) {
      return place(parameter.name + suffix, storage_of(own.optimizer), parameter.shape,
                   Purpose::OptimizerState);
    };
    const bool adam = rule.kind == OptimizerKind::Adam;
    if (adam || rule.beta1 != 0) state.first_moment = moment(" first moment");
    if (adam) state.second_moment = moment(" second moment");
  }

  constexpr Shape control{.c = control_values};
  for (const Network& network : model.networks) {
    layout.controls.push_back(
        place(network.name + " control", DType::F64, control, Purpose::OptimizerState));
  }
  return layout;
}

}  // namespace mantissa
