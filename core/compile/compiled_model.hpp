// Everything about a run that is known before a byte is allocated: its programs and its memory.
#pragma once

#include "core/backend/memory_plan.hpp"
#include "core/compile/program_builder.hpp"

namespace mantissa {

enum class PixelRange : std::uint8_t { Signed, Unit };

/// A pixel's value is its byte / divisor + offset.
struct PixelScale {
  double divisor, offset;
};

constexpr PixelScale scale_of(PixelRange range) {
  return range == PixelRange::Signed ? PixelScale{127.5, -1} : PixelScale{255, 0};
}

struct StepOptions {
  Index batch = 1;
  OptimizerRule rule;
  PixelRange pixel_range = PixelRange::Signed;
  Index seed = 0;  ///< For stochastic rounding and a GAN's samples.
};

/// A program, and the tensors through which the host talks to it. Any may be absent.
struct BoundProgram {
  Program program;
  std::vector<ArenaBlock> blocks;
  TensorId inputs = no_tensor;   ///< Pixels (U8), or a table's features (F64).
  TensorId targets = no_tensor;  ///< Labels (I32), or a table's targets (F64).
  TensorId noise = no_tensor;    ///< A generator's input (F32).
  TensorId prediction = no_tensor;
  /// For each network, the terms of its loss. The program reports its control, then these.
  std::vector<std::vector<TensorId>> losses;
  std::vector<LayerTaps> taps;
  std::vector<std::string> recomputed;
};

struct OpMemory {
  std::string label;
  Breakdown in_use;
};

struct MemoryProfile {
  /// At the step's peak. It adds up to all that the run takes, for the workspace here includes
  /// the gaps in the arena and the copy of a batch that waits for its step.
  Breakdown peak;
  std::vector<OpMemory> ops;
  std::vector<std::string> recomputed;  ///< Activations that the backward pass makes again.
};

struct CompiledModel {
  Model model;
  Recipe recipe;
  StepOptions options;
  StateLayout state;
  BoundProgram step;
  /// Reads the state and writes none: a classifier's predictions, or a generator's images.
  BoundProgram inference;
  Index arena_bytes = 0;  ///< Both programs use the same arena.
  MemoryProfile memory;

  Index planned_bytes() const { return memory.peak.total(); }
};

CompiledModel compile_model(Model model, Recipe recipe, const StepOptions& options,
                            WorkspaceRule& device);

}  // namespace mantissa
