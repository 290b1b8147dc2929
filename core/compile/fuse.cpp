#include <map>

#include "core/compile/passes.hpp"
#include "core/graph/ops/batch_norm.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/matmul.hpp"
#include "core/graph/ops/views.hpp"

namespace mantissa {
namespace {

void fuse_activations(Graph& graph) {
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
}

/// The views that are flattened images, with those images.
std::map<ValueId, ValueId> flattened_images(const Graph& graph) {
  std::map<ValueId, ValueId> images;
  for (const Node& node : graph.nodes) {
    const auto* view = node.as<ops::View>();
    if (view == nullptr || view->stops_gradient()) continue;
    const Dims& from = graph[node.inputs[0]].dims;
    if (from.size() == 4 && from[2] * from[3] > 1 &&
        graph[node.outputs[0]].dims == Dims{from[0], numel(from) / from[0]})
      images[node.outputs[0]] = node.inputs[0];
  }
  return images;
}

/// Every node that reads the weight must be such a linear layer, on images of one shape.
void fuse_flattening(Graph& graph) {
  const std::map<ValueId, ValueId> images = flattened_images(graph);
  std::map<ValueId, Dims> shapes;  // By weight. Empty if it must stay a matrix.
  for (const Node& node : graph.nodes) {
    const auto* linear = node.as<ops::Linear>();
    for (std::size_t number = 0; number < node.inputs.size(); ++number) {
      const Value& input = graph[node.inputs[number]];
      if (!input.parameter) continue;
      const bool fuses = linear != nullptr && number == 1 && !linear->is_flipped() &&
                         images.contains(node.inputs[0]);
      const Dims shape =
          fuses ? with_batch(graph[images.at(node.inputs[0])].dims, input.dims[0]) : Dims();
      if (Dims& known = shapes.try_emplace(node.inputs[number], shape).first->second;
          known != shape)
        known.clear();
    }
  }
  std::vector<bool> is_read(graph.values.size());
  for (Node& node : graph.nodes) {
    if (const auto shape =
            node.as<ops::Linear>() != nullptr ? shapes.find(node.inputs[1]) : shapes.end();
        shape != shapes.end() && !shape->second.empty()) {
      graph.values[shape->first].dims = shape->second;
      node.inputs[0] = images.at(node.inputs[0]);
    }
    for (const ValueId id : node.inputs) is_read[id] = true;
  }
  std::erase_if(graph.nodes, [&](const Node& node) {
    return !node.outputs.empty() && images.contains(node.outputs[0]) && !is_read[node.outputs[0]];
  });
}

}  // namespace

Graph fuse(Graph graph) {
  fuse_activations(graph);
  fuse_flattening(graph);
  return graph;
}

}  // namespace mantissa
