#include "core/compile/passes.hpp"
#include "core/graph/ops/batch_norm.hpp"
#include "core/graph/ops/elementwise.hpp"

namespace mantissa {

Graph fuse(Graph graph) {
  std::vector<Index> readers(graph.values.size());
  for (const ValueId id : graph.outputs) ++readers[id];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) ++readers[id];
  }
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto* activation = node.as<ops::Activate>();
    Node* last = graph.nodes.empty() ? nullptr : &graph.nodes.back();
    const auto* norm =
        activation != nullptr && last != nullptr ? last->as<ops::BatchNorm>() : nullptr;
    if (norm == nullptr || !fuses_with_norm(activation->kind()) ||
        norm->attributes().activation != Activation::Identity ||
        last->origin.layer != node.origin.layer || last->outputs[0] != node.inputs[0] ||
        readers[node.inputs[0]] > 1) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    ops::BatchNorm::Attributes attributes = norm->attributes();
    attributes.activation = activation->kind();
    last->op = std::make_shared<ops::BatchNorm>(attributes);
    last->outputs[0] = node.outputs[0];
  }
  return graph;
}

}  // namespace mantissa
