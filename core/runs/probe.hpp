// What a probe found in one step. NaN stands for "not measured".
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/backend/phase.hpp"
#include "core/base/index.hpp"
#include "core/numeric/format.hpp"

namespace mantissa {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Counts magnitudes by power of two.
struct Histogram {
  Index first_exponent = 0;
  std::vector<Index> counts;  ///< Number i is of those from 2^(first_exponent + i) to twice that.
  Index zeros = 0;
  Index non_finite = 0;
  Format format = Format::FP32;  ///< That the run holds these values in.
  double scale = 1;              ///< That the run multiplies them by first.
};

struct LayerProbe {
  std::string layer;
  /// The first two are from the replay in higher precision, if there was one, and have no scale.
  Histogram activations, gradients, weights;
  double gradient_error = not_a_number;  ///< Of the weights' gradient, by its L2 norm.
  /// The share of the output's gradients that are zero in the run but not in the replay: by their
  /// number, and by their squares.
  double flushed_share = not_a_number;
  double flushed_energy = not_a_number;
  double headroom_bits = not_a_number;  ///< Doublings until an activation or a gradient overflows.
  double lost_updates = not_a_number;   ///< The share of the optimizer's step that rounding undid.
};

/// The first value of a step that was not finite.
struct Fault {
  std::string op;  ///< Empty if the weights were broken before the step.
  std::string tensor;
  Format format = Format::FP32;
  Phase phase = Phase::Forward;
};

struct Probe {
  Index step = 0;
  std::optional<Format> reference;  ///< That of the replay.
  std::vector<LayerProbe> layers;   ///< Those that have weights or attention scores.
  std::optional<Fault> fault;
  double lost_updates = not_a_number;  ///< Over all weights.
  /// The mean of the linear and convolution layers' own, in which a small layer counts as much.
  double layer_lost_updates = not_a_number;
  double zero_moments = not_a_number;  ///< Adam's second, among the weights that have a gradient.
  /// How many times longer Adam's step is than if each of those were its gradient's square.
  double step_inflation = not_a_number;
};

}  // namespace mantissa
