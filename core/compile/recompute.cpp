#include <map>

#include "core/compile/passes.hpp"
#include "core/graph/ops/batch_norm.hpp"

namespace mantissa {

Node with_kept_statistics(Node node) {
  const auto* norm = node.as<ops::BatchNorm>();
  if (norm == nullptr || !norm->attributes().is_training) return node;
  node.op = norm->for_inference();
  node.inputs[ops::BatchNorm::Mean] = node.outputs[1];
  node.inputs[ops::BatchNorm::Variance] = node.outputs[2];
  node.outputs.resize(1);
  return node;
}

Graph recompute(Graph graph) {
  std::map<ValueId, const Node*> norms;  // By their outputs.
  const std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (const Node& node : nodes) {
    const auto* norm = node.as<ops::BatchNorm>();
    if (norm != nullptr && norm->attributes().is_training) norms[node.outputs[0]] = &node;
    const auto* gradient = node.as<GradientOp>();
    if (gradient == nullptr || !gradient->may_recompute_input || !norms.contains(node.inputs[0])) {
      graph.nodes.push_back(node);
      continue;
    }
    Node again = with_kept_statistics(*norms.at(node.inputs[0]));
    again.outputs = {graph.add_value(graph[node.inputs[0]])};
    again.label = "recompute " + again.label;
    again.phase = Phase::Backward;
    graph.nodes.push_back(again);
    graph.nodes.emplace_back(node).inputs[0] = again.outputs[0];
  }
  return graph;
}

}  // namespace mantissa
