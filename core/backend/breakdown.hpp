// Memory by what it holds.
#pragma once

#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

enum class Purpose : std::uint8_t {
  Weights,
  MasterCopy,
  Gradients,
  OptimizerState,
  Activations,
  Workspace
};

inline constexpr std::size_t purpose_count = 6;
inline constexpr std::array<const char*, purpose_count> purpose_keys{
    "weights", "master_copy", "gradients", "optimizer_state", "activations", "workspace"};

/// Bytes for each `Purpose`.
struct Breakdown {
  std::array<Index, purpose_count> bytes{};

  Index& operator[](Purpose purpose) { return bytes.at(static_cast<std::size_t>(purpose)); }
  Index operator[](Purpose purpose) const { return bytes.at(static_cast<std::size_t>(purpose)); }
  Index total() const { return std::accumulate(bytes.begin(), bytes.end(), Index{0}); }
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

}  // namespace mantissa
