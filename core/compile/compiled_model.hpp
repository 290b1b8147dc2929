// Everything about a run that is known before a byte is allocated: its programs and its memory.
#pragma once

#include "core/backend/memory_plan.hpp"
#include "core/compile/state_layout.hpp"
#include "core/compile/taps.hpp"
#include "core/graph/step_options.hpp"

namespace mantissa {

/// A program, and the tensors through which the host talks to it. Any may be absent.
struct BoundProgram {
  Program program;
  std::vector<ArenaBlock> blocks;
  TensorId inputs = no_tensor;   ///< In the model's `input_type`.
  TensorId targets = no_tensor;  ///< In its `target_type`.
  TensorId noise = no_tensor;    ///< A generator's input (F32).
  TensorId clock = no_tensor;
  TensorId prediction = no_tensor;
  /// For each parameter group, the terms of its loss. The program reports its control, then these.
  std::vector<std::vector<TensorId>> losses;
  std::vector<LayerTaps> taps;  ///< In the order of `Model::probed_layers`.
  std::vector<MatmulSite> matmuls;
};

struct CompiledModel {
  Model model;
  Recipe recipe;
  StepOptions options;
  StateLayout state;
  BoundProgram step;
  bool recomputes_residuals = false;  ///< It does if that makes the arena smaller.
  /// Reads the state and writes none: a classifier's predictions, or a generator's images.
  BoundProgram inference;
  /// The same for as few examples as the model can take, if it generates text token by token.
  std::optional<BoundProgram> generation;
  Index arena_bytes = 0;  ///< All the programs use the same arena.
  MemoryProfile memory;

  Index planned_bytes() const { return memory.peak.total(); }
  /// Whether a device with these native formats would do any of its arithmetic in another one.
  bool is_emulated(std::span<const Format> native) const;
};

/// Throws `InputError` if the recipe does not suit the model, or a tensor is larger than any
/// memory.
CompiledModel compile_model(Model model, Recipe recipe, StepOptions options, WorkspaceRule& device);

/// The training step's graph as it is just before it is lowered.
Graph step_graph(const Model& model, const Recipe& recipe, const StepOptions& options,
                 bool recomputes_residuals = false);

}  // namespace mantissa
