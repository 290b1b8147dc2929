// The passes from a traced step to a program, in the order in which they run. Each takes a value
// and returns a new one, and `to_text` prints any graph between them.
#pragma once

#include "core/backend/program.hpp"
#include "core/compile/state_layout.hpp"
#include "core/compile/taps.hpp"
#include "core/graph/step_options.hpp"

namespace mantissa {

/// Merges an activation into the batch norm before it, if both are in one layer and nothing else
/// reads the norm's output. Lets a linear layer read an image in place of its flattened copy, by
/// giving the weight an image's shape too.
Graph fuse(Graph graph);

/// Adds the backward nodes after each loss, and gives each optimizer step its gradients.
Graph differentiate(Graph graph, const Model& model);

/// Gives every value its type, and adds the casts and roundings that the recipe asks for.
Graph apply_recipe(Graph graph, const Model& model, const Recipe& recipe);

/// The format that a layer's matmul kernels are told, for its own recipe. Their tensors, and so the
/// weights' gradients, have its type.
Format kernel_format(const Recipe& recipe);

/// For each layer, the number of the block that activation checkpointing runs again as a whole.
std::vector<std::size_t> blocks_of(const Model& model);

/// Activation checkpointing: each block runs again just before its backward pass, so that only its
/// input is kept. With `whole_blocks` even the nodes that no gradient needs do, as in PyTorch.
Graph recompute_blocks(Graph graph, const Model& model, bool whole_blocks = false);

/// Computes a batch norm's output again for the weight gradient that reads it. The norm's own
/// gradient keeps its input anyway, so its output then need not be kept.
Graph recompute(Graph graph);

/// Drops the outputs of residual blocks, and computes a stage's again when the backward pass comes
/// to it. The later stages' memory is free by then.
Graph recompute_residuals(Graph graph);

/// A batch norm's node in evaluation mode, but with the batch's statistics in place of the running
/// ones, so that it gives the same output and changes no state. Any other node as it is.
Node with_kept_statistics(Node node);

struct LoweredGraph {
  Program program;              ///< With no offsets yet: `plan_arena` is the last pass.
  std::vector<Strided> places;  ///< For each value, where it lies, if it does anywhere.
  PackedGradients packed_gradients;
  std::vector<MatmulSite> matmuls;
};

/// Turns nodes into the ops of a back end, and values into tensors or views of them. It adds a copy
/// wherever a kernel needs a value in another layout than it has.
LoweredGraph lower(const Graph& graph, const Model& model, const StateLayout& state,
                   const Recipe& recipe, const StepOptions& options);

/// Lets attention read and write views in place, and drops the copies that would split its heads or
/// join their gradients. With `has_strided_matmuls`, batched matmuls do so too. What the `taps`
/// name stays where it is.
LoweredGraph drop_copies(LoweredGraph lowered, std::span<const LayerTaps> taps,
                         bool has_strided_matmuls);

/// Packs an operand for the backward pass during the forward pass, wherever its wide original then
/// need not be kept, and packs nothing twice. A ReLU before it keeps one bit a value.
Program keep_narrow(Program program);

/// Merges a bias with its activation, and a batch norm with the residual sum and the activation
/// after it. With `has_epilogues`, it also merges a matmul with its activation, and a convolution
/// with the batch statistics of its output. Values are rounded where they were, but those
/// statistics are summed in another order.
Program fuse_ops(Program program, bool has_epilogues);

/// The same step in the same planned arena, but with each fused op's parts in its place. They work
/// in place, so a probe can read what lies between them at no cost in memory.
Program unfused(Program program);

}  // namespace mantissa
