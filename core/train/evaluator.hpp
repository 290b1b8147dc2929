// Measures the quality of a comparison's models.
#pragma once

#include <map>

#include "core/data/dataset.hpp"
#include "core/train/gan_score.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

class Evaluator {
 public:
  Evaluator(const Dataset& data, const DataInfo& info) : data_(data), info_(info) {}

  /// Does what only the first examination would, so that each takes as long as the next.
  void prepare(const Model& model, Index examples);

  /// On the first `examples` of the test split, or for a GAN on as many of its own images against
  /// them. Empty if the gate ended it.
  std::optional<Quality> evaluate(TrainState& train_state, Index examples, const Gate& gate);

 private:
  struct RealImages {
    GanJudge test;
    GanScores floor;  ///< Of as many training images.
  };

  const RealImages& real_images(const Shape& image, Index examples);

  const Dataset& data_;
  const DataInfo& info_;
  std::map<Index, RealImages> real_;  ///< By their number.
};

}  // namespace mantissa
