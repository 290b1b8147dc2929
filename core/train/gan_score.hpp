// How far a generator's images are from real ones, with no trained network as the judge.
#pragma once

#include <span>

#include "core/runs/record.hpp"

namespace mantissa {

/// What the two scores need of a set of images.
class ImageFeatures {
 public:
  static constexpr Index side = 16;  ///< Images are resized to this first.

  explicit ImageFeatures(Index channels);

  /// side x side x channels bytes.
  void add(std::span<const std::uint8_t> pixels);

 private:
  friend class GanJudge;

  Index channels_;
  std::vector<float> filters_, directions_;
  std::vector<float> responses_, projections_;  ///< Image by image.
};

class GanJudge {
 public:
  /// It needs two images or more.
  explicit GanJudge(const ImageFeatures& real);

  /// They must be as many as the real ones.
  GanScores score(const ImageFeatures& images) const;

 private:
  std::vector<double> mean_, root_;  ///< Of the responses and their covariance.
  std::vector<float> projections_;
};

}  // namespace mantissa
