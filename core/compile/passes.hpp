// The passes from a traced step to a program, in the order in which they run. Each takes a value
// and returns a new one, and `to_text` prints any graph between them.
#pragma once

#include "core/backend/program.hpp"
#include "core/compile/state_layout.hpp"
#include "core/graph/step_options.hpp"

namespace mantissa {

/// Merges an activation into the batch norm before it, if both are in one layer and nothing else
/// reads the norm's output.
Graph fuse(Graph graph);

/// Adds the backward nodes after each loss, and gives each optimizer step its gradients.
Graph differentiate(Graph graph, const Model& model);

/// Gives every value its type, and adds the casts and roundings that the recipe asks for.
Graph apply_recipe(Graph graph, const Model& model, const Recipe& recipe);

/// The format that a layer's matmul kernels are told, for its own recipe. Their tensors, and so the
/// weights' gradients, have its type.
Format kernel_format(const Recipe& recipe);

/// Computes a batch norm's output again for the weight gradient that reads it. The norm's own
/// gradient keeps its input anyway, so its output then need not be kept.
Graph recompute(Graph graph);

/// How each value lies in memory: images and filters with their channels last, and all else row by
/// row. Throws `InputError` for a graph that would need a copy to change a layout.
std::vector<Shape> assign_layouts(const Graph& graph);

struct LoweredGraph {
  Program program;                ///< With no offsets yet: `plan_arena` is the last pass.
  std::vector<TensorId> tensors;  ///< For each value, or `no_tensor`.
};

/// Turns nodes into the ops of a back end, and values into tensors.
LoweredGraph lower(const Graph& graph, std::span<const Shape> layouts, const StateLayout& state,
                   const Recipe& recipe, const StepOptions& options);

}  // namespace mantissa
