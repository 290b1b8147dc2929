// A run that is wanted, and its place in a sweep's grid.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/runs/settings.hpp"

namespace mantissa {

enum class Axis : std::uint8_t {
  Recipe,
  Batch,
  Resolution,
  Width,
  LearningRate,
  Pipeline,
  Length,
  Seed
};

inline constexpr std::array<std::string_view, 8> axis_keys{
    "precision", "batch", "resolution", "width", "lr", "pipeline", "equal", "seed"};

/// A run that is wanted, and may not exist yet.
struct Cell {
  Settings settings;
  Recipe recipe;
  std::string name;                                 ///< Of its folder.
  std::array<std::string, axis_keys.size()> place;  ///< By `Axis`; empty on those that do not vary.
  std::string skip_reason;                          ///< Why it cannot be trained.
  double seconds = 0;                               ///< What is left of it, estimated.

  const std::string& on(Axis axis) const { return place.at(static_cast<std::size_t>(axis)); }
};

}  // namespace mantissa
