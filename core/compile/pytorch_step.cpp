#include "core/compile/pytorch_step.hpp"

#include "core/compile/passes.hpp"
#include "core/graph/op_def.hpp"
#include "core/graph/step_builder.hpp"

namespace mantissa {

Graph pytorch_step(const Model& model, const StepOptions& options) {
  StepBuilder builder(model, options, StepBuilder::Mode::Training);
  model.objective().pytorch_step(builder);
  Graph graph = differentiate(std::move(builder).finish().graph, model);
  if (options.recompute == Recompute::None) return graph;
  return recompute_blocks(std::move(graph), model, true);
}

StepWork work_of(const Model& model, const StepOptions& options) {
  StepWork work;
  for (const StepWork& part : work_by_layer(model, options)) work += part;
  return work;
}

std::vector<StepWork> work_by_layer(const Model& model, const StepOptions& options) {
  const Graph graph = pytorch_step(model, options);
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
        flops[*layer] += node.op->cost(graph.dims_of(node.inputs)).flops /
                         static_cast<double>(model.input().front());
    }
  }
  return flops;
}

}  // namespace mantissa
