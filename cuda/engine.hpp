// The ways in which a matrix product or a convolution can be carried out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/backend/op.hpp"
#include "cuda/runtime.hpp"

namespace mantissa::cuda {

/// `a` and `b` are the op's two inputs, in the order of `access_of`.
struct Operands {
  void* a = nullptr;
  void* b = nullptr;
  void* out = nullptr;  ///< For a product with a bias: the sums without it, in FP32 or better.
  void* workspace = nullptr;
};

/// Queues the work, as a `Launch` does.
using Engine = std::function<void(const Operands&, cudaStream_t)>;

/// What is asked of an engine, besides being deterministic and summing in FP32 or better.
struct Demand {
  Format format;  ///< The operands are stored in its type, and so is a result with no bias.
  Index workspace_bytes;

  /// FP32 on tensor cores is TF32, and nothing else tells the two apart.
  bool admits(bool uses_tensor_cores) const {
    if (format == Format::FP32) return !uses_tensor_cores;
    return format != Format::TF32 || uses_tensor_cores;
  }
};

struct Candidate {
  std::string name;  ///< The same in every process, so that a choice can be stored.
  std::string notes;
  /// Gives nothing if the library cannot build it within the workspace.
  std::function<Engine()> build;
  bool last_resort = false;  ///< So slow that it is not timed if any other works.
};

struct Chosen {
  Engine engine;
  std::string name;
  std::string notes;
};

/// The likeliest to be fast come first.
using Candidates = std::vector<Candidate>;

/// Of a convolution's tensors, in bytes.
inline constexpr Index convolution_alignment = 32;

struct Convolution {
  op::ConvResult result;
  Shape input, filter, output;
  Window window;
};

inline constexpr const char* tensor_core_note = "tensor cores";

}  // namespace mantissa::cuda
