// Speeds that scripts/gpu-check measured on one GPU, to show to people who have none.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// What decides a step's time.
struct SpeedCase {
  SpeedCase(const Settings& settings, Index weights, Recipe in_recipe);
  explicit SpeedCase(const RunRecord& run) : SpeedCase(run.settings, run.parameters, run.recipe) {}

  std::string model;
  Index parameters;  ///< They stand for the width, the depth, the channels and the classes.
  Index resolution, batch;
  OptimizerKind optimizer;
  Recipe recipe;
};

class MeasuredSpeeds {
 public:
  /// From the user's file, or else the built-in one, if there is either.
  MeasuredSpeeds();

  const std::string& gpu() const { return gpu_; }

  /// Examples per second. Only the very case counts: nothing is scaled from another.
  std::optional<double> find(const SpeedCase& wanted) const;

  /// A sentence with the speeds of those that were measured, or nothing. If the user's file
  /// could not be used, it says why.
  std::string note_on(std::span<const SpeedCase> cases) const;

 private:
  void read(std::string_view text);

  std::string gpu_, fault_;
  std::vector<std::pair<SpeedCase, double>> speeds_;
};

}  // namespace mantissa
