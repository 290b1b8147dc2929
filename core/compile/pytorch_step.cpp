#include "core/compile/pytorch_step.hpp"

#include "core/compile/passes.hpp"
#include "core/graph/op_def.hpp"
#include "core/graph/step_builder.hpp"

namespace mantissa {

Graph pytorch_step(const Model& model, Index batch) {
  StepBuilder builder(model, {.batch = batch}, StepBuilder::Mode::Training);
  model.objective().pytorch_step(builder);
  return differentiate(std::move(builder).finish().graph, model);
}

StepWork work_of(const Model& model, Index batch) {
  StepWork work;
  for (const StepWork& part : work_by_layer(model, batch)) work += part;
  return work;
}

std::vector<StepWork> work_by_layer(const Model& model, Index batch) {
  const Graph graph = pytorch_step(model, batch);
  std::vector<StepWork> work(model.layers.size() + 1);
  for (const Node& node : graph.nodes) {
    work[node.origin.layer.value_or(model.layers.size())] +=
        node.op->cost(graph.dims_of(node.inputs)).work;
  }
  return work;
}

std::vector<double> forward_flops(const Model& model) {
  std::vector<double> flops(model.layers.size());
  for (const auto& [name, graph] : model.networks) {
    for (const Node& node : graph.nodes) {
      if (const auto layer = node.origin.layer)
        flops[*layer] += node.op->cost(graph.dims_of(node.inputs)).flops;
    }
  }
  return flops;
}

}  // namespace mantissa
