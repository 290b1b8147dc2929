// A diagnosis of a run.
#pragma once

#include <array>

#include "core/numeric/recipe.hpp"

namespace mantissa {

enum class FindingKind : std::uint8_t {
  ForwardOverflow,
  GradientOverflow,
  GradientUnderflow,
  LostUpdates,
  OptimizerUnderflow,
  ScaleCollapse,
  CorruptStatistics,
  InputBound,
  OverheadBound
};

inline constexpr std::array<std::string_view, 9> finding_names{
    "forward_overflow",   "gradient_overflow",   "gradient_underflow",
    "lost_updates",       "optimizer_underflow", "scale_collapse",
    "corrupt_statistics", "input_bound",         "overhead_bound"};

constexpr std::string_view to_text(FindingKind kind) {
  return finding_names.at(static_cast<std::size_t>(kind));
}

/// How to run it again. A zero leaves that setting as it was.
struct Fix {
  std::string title;
  Recipe recipe;
  double learning_rate = 0;
  double adam_epsilon = 0;
  std::string pipeline;
};

struct Finding {
  FindingKind kind = FindingKind::ForwardOverflow;
  std::string text;    ///< With the evidence and the remedy.
  std::string tensor;  ///< The first at fault, and its op. Empty where none is.
  std::string op;
  std::vector<Fix> fixes;

  /// The others only explain a run's speed.
  bool is_warning() const { return kind < FindingKind::InputBound; }
};

/// What evidence a run's findings, or the lack of any, rest on.
struct Diagnosis {
  Index probes = 0;
};

}  // namespace mantissa
