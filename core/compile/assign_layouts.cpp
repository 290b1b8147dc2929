#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/compile/passes.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/matmul.hpp"
#include "core/graph/ops/step.hpp"

namespace mantissa {
namespace {

Shape default_layout(const Dims& dims) {
  if (dims.size() == 4) return {dims[0], dims[2], dims[3], dims[1]};
  const Index last = dims.empty() ? 1 : dims.back();
  return {.n = numel(dims) / last, .c = last};
}

void require_layout(bool holds, const Node& node, const Dims& dims) {
  if (holds) return;
  throw InputError(fmt::format(
      "{} reads a tensor of {} in another shape than it is stored in, which needs a copy. Only a "
      "linear layer can read a reshaped tensor.",
      node.label, to_text(dims)));
}

/// A view moves nothing, so a flattened image is still stored with its channels last. A linear
/// layer can read that, if its weight's columns are stored in the same order.
void fit_linear(const Graph& graph, const Node& node, std::vector<Shape>& layouts) {
  const Dims& dims = graph[node.inputs[0]].dims;
  const Shape x = layouts[node.inputs[0]];
  const bool is_row_major = x.h * x.w == 1;
  require_layout(dims.size() != 4 && (is_row_major || dims == Dims{x.n, x.per_item()}), node, dims);
  if (is_row_major) return;
  const ValueId weight = node.inputs[1];
  layouts[weight] = x.with_batch(graph[weight].dims[0]);
  layouts[graph[weight].cast_of.value_or(weight)] = layouts[weight];
}

}  // namespace

std::vector<Shape> assign_layouts(const Graph& graph) {
  std::vector<Shape> layouts;
  layouts.reserve(graph.values.size());
  for (const Value& value : graph.values) layouts.push_back(default_layout(value.dims));
  for (const Node& node : graph.nodes) {
    const bool is_view = node.as<ops::View>() != nullptr;
    if (node.as<ops::Linear>() != nullptr) {
      fit_linear(graph, node, layouts);
    } else if (!is_view && (node.as<OpDef>() != nullptr || node.as<ops::Loss>() != nullptr)) {
      for (const ValueId id : node.inputs)
        require_layout(layouts[id] == default_layout(graph[id].dims), node, graph[id].dims);
    }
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
