// Measures a model's quality, by the metric of its objective, without changing the model.
#pragma once

#include "core/data/dataset.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

/// The runs of a comparison share one.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// The FLOPs that scoring takes for each example, besides the model's forward pass.
  virtual double scoring_flops() const { return 0; }
  /// On the first `examples` of the test split. Empty if the gate ended it.
  virtual std::optional<Quality> evaluate(TrainState& train_state, Index examples,
                                          const Gate& gate) = 0;
  /// A picture of what the model makes. Empty if it makes none, or if the gate ended it.
  virtual std::optional<Image> sample(TrainState& /*train_state*/, const Gate& /*gate*/) {
    return std::nullopt;
  }
  /// The same for a model that writes.
  virtual std::optional<std::string> sample_text(TrainState& /*train_state*/,
                                                 const Gate& /*gate*/) {
    return std::nullopt;
  }
};

/// The data and its description must outlive the result.
std::unique_ptr<Evaluator> evaluator_for(const Model& model, const Dataset& data,
                                         const DataInfo& info);

}  // namespace mantissa
