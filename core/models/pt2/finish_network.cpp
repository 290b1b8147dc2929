#include "core/models/pt2/finish_network.hpp"

#include <map>
#include <utility>

#include "core/graph/op_def.hpp"

namespace mantissa::pt2 {
namespace {

/// The live nodes alone, with layers that are numbered as in `model`. A view does no work, so it
/// joins the layer before it.
Graph pruned(const Model& traced, Model& model) {
  Graph graph = traced.networks.front().graph;
  const std::vector<bool> is_live = live_nodes(graph);
  std::map<std::size_t, std::size_t> layers;
  std::size_t last_layer = model.layers.size();
  std::size_t number = 0;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!is_live[number++]) continue;
    if (const std::size_t own = node.origin.layer.value_or(0); !node.op->is_view()) {
      const auto [entry, is_new] = layers.try_emplace(own, model.layers.size());
      if (is_new) model.layers.emplace_back(traced.layers[own]).network = model.networks.size();
      last_layer = entry->second;
    }
    node.origin.layer = last_layer;
    graph.nodes.push_back(std::move(node));
  }
  for (Node& node : graph.nodes) node.label = model.layers.at(node.origin.layer.value_or(0)).name;
  return graph;
}

/// Those that no node uses stay for the state dict's sake, but are not trained.
void append_parameters(const Model& traced, Graph& graph, std::size_t first_layer, Model& model) {
  std::vector<bool> is_used(traced.parameters.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (const auto& parameter = graph[id].parameter) is_used[*parameter] = true;
    }
  }
  std::vector<std::size_t> numbers(traced.parameters.size());
  for (std::size_t index = 0; index < traced.parameters.size(); ++index) {
    if (!is_used[index] && traced.parameters[index].role == Role::Constant) continue;
    numbers[index] = model.parameters.size();
    Parameter& parameter = model.parameters.emplace_back(traced.parameters[index]);
    if (parameter.role == Role::Constant)
      parameter.name = "constant " + std::to_string(numbers[index]);
    parameter.layer = first_layer;
    parameter.is_frozen |= !is_used[index];
  }
  for (Value& value : graph.values) {
    if (value.parameter) value.parameter = numbers[*value.parameter];
  }
}

void describe_layers(const Graph& graph, Model& model) {
  std::vector<std::optional<std::size_t>> parameter_of;
  parameter_of.reserve(graph.values.size());
  for (const Value& value : graph.values) parameter_of.push_back(value.parameter);
  std::vector<bool> has_layer(model.parameters.size());
  for (const Node& node : graph.nodes) {
    if (node.op->is_view()) {
      parameter_of[node.outputs[0]] = parameter_of[node.inputs[0]];
      continue;
    }
    Layer& layer = model.layers[node.origin.layer.value_or(0)];
    layer.output = graph[node.outputs[0]].dims;
    for (const ValueId id : node.inputs) {
      const std::optional<std::size_t> index = parameter_of[id];
      if (!index) continue;
      Parameter& parameter = model.parameters[*index];
      if (!has_layer[*index]) parameter.layer = node.origin.layer.value_or(0);
      has_layer[*index] = true;
      if (parameter.is_weight() &&
          std::count(layer.parameters.begin(), layer.parameters.end(), *index) == 0)
        layer.parameters.push_back(*index);
    }
  }
}

}  // namespace

std::vector<bool> live_nodes(const Graph& graph) {
  std::vector<bool> is_needed(graph.values.size());
  std::vector<bool> is_live(graph.nodes.size());
  is_needed[graph.outputs.front()] = true;
  for (std::size_t number = graph.nodes.size(); number-- > 0;) {
    const Node& node = graph.nodes[number];
    is_live[number] = is_needed[node.outputs[0]];
    for (const ValueId id : node.inputs) is_needed[id] = is_needed[id] || is_live[number];
  }
  return is_live;
}

void append_network(const Model& traced, Index batch, Model& model) {
  const std::size_t first_layer = model.layers.size();
  Graph callee = pruned(traced, model);
  append_parameters(traced, callee, first_layer, model);
  Graph graph;
  for (const Parameter& parameter : model.parameters)
    graph.add_value(
        {.name = parameter.name, .dims = parameter.dims, .parameter = graph.values.size()});
  graph.inputs = {graph.add_value({"input", with_batch(traced.input(), batch)})};
  graph.outputs = {inline_graph(graph, callee, graph.inputs.front(), false)};
  describe_layers(graph, model);
  model.networks.push_back({traced.networks.front().name, std::move(graph)});
}

}  // namespace mantissa::pt2
