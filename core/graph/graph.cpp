#include "core/graph/graph.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/graph/op_def.hpp"

namespace mantissa {

std::vector<Dims> Graph::dims_of(const std::vector<ValueId>& ids) const {
  std::vector<Dims> dims;
  dims.reserve(ids.size());
  for (const ValueId id : ids) dims.push_back(values[id].dims);
  return dims;
}

ValueId Graph::add_value(Value value) {
  check_size(value.name, value.dims);
  values.push_back(std::move(value));
  return values.size() - 1;
}

ValueId Graph::add_gradient(ValueId of) {
  return add_value(
      {.name = values[of].name + " gradient", .dims = values[of].dims, .gradient_of = of});
}

std::vector<ValueId> Graph::apply(std::shared_ptr<const OpDef> op, std::vector<ValueId> arguments,
                                  std::string label, std::optional<std::size_t> layer) {
  std::vector<ValueId> results;
  for (auto& [dims, suffix, dtype] : op->infer(dims_of(arguments)))
    results.push_back(add_value({label + suffix, std::move(dims), dtype}));
  nodes.push_back(
      {std::move(op), std::move(arguments), results, std::move(label), {layer, nodes.size()}});
  return results;
}

ValueId inline_graph(Graph& graph, const Graph& callee, ValueId x, bool for_inference) {
  const Index own_batch = callee[callee.inputs.front()].dims.front();
  const Index batch = graph[x].dims.front();
  std::vector<ValueId> placed(callee.values.size());
  placed[callee.inputs.front()] = x;
  for (const Node& node : callee.nodes) {
    auto op = std::dynamic_pointer_cast<const OpDef>(node.op);
    if (auto other = for_inference ? op->for_inference() : nullptr) op = std::move(other);
    if (auto other = op->rebatched(own_batch, batch)) op = std::move(other);
    std::vector<ValueId> arguments;
    arguments.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      arguments.push_back(callee[id].parameter.value_or(placed[id]));
    const std::vector<ValueId> results =
        graph.apply(std::move(op), std::move(arguments), node.label, node.origin.layer);
    for (std::size_t number = 0; number < results.size(); ++number)
      placed[node.outputs[number]] = results[number];
  }
  return placed[callee.outputs.front()];
}

std::string to_text(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    std::vector<std::string> outputs;
    std::vector<std::string> inputs;
    for (const ValueId id : node.outputs) {
      const Value& value = graph[id];
      outputs.push_back(fmt::format("%{}: {}[{}]", id, value.dtype ? to_text(*value.dtype) : "",
                                    to_text(value.dims)));
    }
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      inputs.push_back(graph[id].parameter ? graph[id].name : fmt::format("%{}", id));
    text += fmt::format("{}{}{}({})  # {}\n", join(outputs, ", "), outputs.empty() ? "" : " = ",
                        node.op->name(), join(inputs, ", "), node.label);
  }
  return text;
}

}  // namespace mantissa
