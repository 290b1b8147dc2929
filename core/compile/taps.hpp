// Where a probe finds each layer's values in a step.
#pragma once

#include <array>
#include <map>

#include "core/backend/strided.hpp"
#include "core/graph/model.hpp"
#include "core/numeric/packing.hpp"

namespace mantissa {

/// A value in its default layout's order, however it lies, so that two recipes' samples match.
struct Tap {
  TensorId tensor;
  Walk walk;
  std::optional<Packing> packing;
};

/// By call: the gradient of its output, as a matmul reads it.
using PackedGradients = std::map<std::size_t, Tap>;

/// One of the matmuls or convolutions of a layer, in a program that packs no operands.
struct MatmulSite {
  std::size_t layer;
  std::size_t instruction;  ///< In the unfused program.
  std::vector<std::pair<TensorId, MatrixUse>> inputs;
};

/// A layer that runs twice shows its first pass. A frozen one may have no gradients.
template <class T>
struct ByTap {
  T output;
  T output_gradient;  ///< As the layer's backward ops read it.
  T weight_gradient;  ///< Of its first trained parameter, as the optimizer reads it.

  static constexpr std::array<T ByTap::*, 3> all{&ByTap::output, &ByTap::output_gradient,
                                                 &ByTap::weight_gradient};
};

using LayerTaps = ByTap<std::optional<Tap>>;

/// In the order of `Model::probed_layers`. `places` says where each value of the step lies.
std::vector<LayerTaps> find_taps(const Model& model, const Graph& step,
                                 std::span<const Strided> places, const PackedGradients& packed);

}  // namespace mantissa
