#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/compile/passes.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/matmul.hpp"

namespace mantissa {
namespace {

Shape default_layout(const Dims& dims) {
  if (dims.size() == 4) return {dims[0], dims[2], dims[3], dims[1]};
  if (dims.size() < 2) return {.c = numel(dims)};
  return {dims.front(), numel(dims) / dims.front() / dims.back(), 1, dims.back()};
}

/// A view moves nothing, so a flattened image is still stored with its channels last. A linear
/// layer can read that, if its weight's columns are stored in the same order. No other op can.
void fit_to_inputs(const Graph& graph, const Node& node, std::vector<Shape>& layouts) {
  const bool is_linear = node.as<ops::Linear>() != nullptr;
  const Value& x = graph[node.inputs[0]];
  if (is_linear && x.dims.size() == 2) {
    const ValueId weight = node.inputs[1];
    const Shape layout = layouts[node.inputs[0]].with_batch(graph[weight].dims[0]);
    layouts[weight] = layouts[graph[weight].cast_of.value_or(weight)] = layout;
    return;
  }
  for (const ValueId id : node.inputs) {
    const Dims& dims = graph[id].dims;
    if (layouts[id] == default_layout(dims) && !(is_linear && dims.size() == 4)) continue;
    throw InputError(fmt::format(
        "Layer {} reads a tensor of {} in another order than it is stored in, which needs a "
        "transposed copy. Mantissa can only flatten images for a linear layer.",
        node.label, to_text(dims)));
  }
}

}  // namespace

std::vector<Shape> assign_layouts(const Graph& graph) {
  std::vector<Shape> layouts;
  layouts.reserve(graph.values.size());
  for (const Value& value : graph.values) layouts.push_back(default_layout(value.dims));
  for (const Node& node : graph.nodes) {
    const bool is_view = node.as<ops::View>() != nullptr;
    if (!is_view && node.as<OpDef>() != nullptr) fit_to_inputs(graph, node, layouts);
    for (const ValueId id : node.outputs) {
      const Value& value = graph[id];
      if (is_view || value.cast_of) {
        layouts[id] = layouts[node.inputs[0]];
      } else if (value.gradient_of) {
        layouts[id] = layouts[*value.gradient_of];
      }
    }
  }
  return layouts;
}

}  // namespace mantissa
