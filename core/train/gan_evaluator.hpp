// Scores a generator's images against real ones, and draws its samples.
#pragma once

#include <map>

#include "core/data/resize.hpp"
#include "core/train/evaluator.hpp"
#include "core/train/gan_score.hpp"

namespace mantissa {

class GanEvaluator final : public Evaluator {
 public:
  /// `image` is (1, C, H, W).
  GanEvaluator(const Dims& image, const Dataset& data, const DataInfo& info)
      : image_{image[2], image[3], image[1]}, data_(data), info_(info) {}

  double scoring_flops() const override { return 2e7; }
  /// On as many generated images as test images.
  std::optional<Quality> evaluate(TrainState& train_state, Index examples,
                                  const Gate& gate) override;
  /// The first few of those, in a grid.
  std::optional<Image> sample(TrainState& train_state, const Gate& gate) override;

 private:
  struct RealImages {
    GanJudge test;
    GanScores floor;  ///< Of as many training images.
  };

  const RealImages& real_images(Index examples);

  ImageSize image_;
  const Dataset& data_;
  const DataInfo& info_;
  std::map<Index, RealImages> real_;  ///< By their number.
};

}  // namespace mantissa
