#include "core/train/gan_score.hpp"

#include <Eigen/Eigenvalues>

#include "core/numeric/random.hpp"

namespace mantissa {
namespace {

constexpr Index filter_count = 64;
constexpr Index filter_side = 3;
constexpr Index response_side = ImageFeatures::side - filter_side + 1;
constexpr Index response_count = 4 * filter_count;  // Pooled over each quarter of the image.
constexpr Index direction_count = 64;

using Eigen::MatrixXd;
using Eigen::MatrixXf;

/// Random vectors of length one, the same for every run.
std::vector<float> unit_vectors(Index count, Index length, Index purpose) {
  const RandomStream random(0, Draw::Scores, purpose);
  std::vector<float> values(count * length);
  for (Index i = 0; i < count * length; ++i) values[i] = static_cast<float>(random.normal(i));
  Eigen::Map<MatrixXf>(values.data(), length, count).colwise().normalize();
  return values;
}

Eigen::Map<const MatrixXf> as_columns(const std::vector<float>& values, Index length) {
  return {values.data(), length, std::ssize(values) / length};
}

struct Gaussian {
  Eigen::VectorXd mean;
  MatrixXd covariance;

  explicit Gaussian(const std::vector<float>& responses) {
    MatrixXd centred = as_columns(responses, response_count).cast<double>();
    mean = centred.rowwise().mean();
    centred.colwise() -= mean;
    covariance = centred * centred.transpose() / static_cast<double>(centred.cols() - 1);
  }
};

double sliced_wasserstein(const std::vector<float>& a, const std::vector<float>& b) {
  double total = 0;
  for (Index direction = 0; direction < direction_count; ++direction) {
    Eigen::VectorXf left = as_columns(a, direction_count).row(direction);
    Eigen::VectorXf right = as_columns(b, direction_count).row(direction);
    std::sort(left.begin(), left.end());
    std::sort(right.begin(), right.end());
    total += (left - right).cwiseAbs().mean();
  }
  return total / direction_count;
}

}  // namespace

ImageFeatures::ImageFeatures(Index channels)
    : channels_(channels),
      filters_(unit_vectors(filter_count, filter_side * filter_side * channels, 0)),
      directions_(unit_vectors(direction_count, side * side * channels, 1)) {}

void ImageFeatures::add(std::span<const std::uint8_t> pixels) {
  Eigen::VectorXf image(pixels.size());
  for (Index i = 0; i < image.size(); ++i) image[i] = static_cast<float>(pixels[i]) / 255 - 0.5F;
  const Index row_length = filter_side * channels_;
  MatrixXf patches(filter_side * row_length, response_side * response_side);
  for (Index place = 0; place < patches.cols(); ++place) {
    for (Index row = 0; row < filter_side; ++row) {
      const Index pixel = (place / response_side + row) * side + place % response_side;
      patches.col(place).segment(row * row_length, row_length) =
          image.segment(pixel * channels_, row_length);
    }
  }
  const MatrixXf responses =
      (as_columns(filters_, patches.rows()).transpose() * patches).cwiseMax(0);
  constexpr Index half = response_side / 2;
  MatrixXf pooled = MatrixXf::Zero(filter_count, 4);
  for (Index place = 0; place < responses.cols(); ++place) {
    pooled.col(place / response_side / half * 2 + place % response_side / half) +=
        responses.col(place) / (half * half);
  }
  responses_.insert(responses_.end(), pooled.data(), pooled.data() + pooled.size());
  const Eigen::VectorXf projected = as_columns(directions_, image.size()).transpose() * image;
  projections_.insert(projections_.end(), projected.begin(), projected.end());
}

GanJudge::GanJudge(const ImageFeatures& real) : projections_(real.projections_) {
  const Gaussian gaussian(real.responses_);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> parts(gaussian.covariance);
  const MatrixXd root =
      parts.eigenvectors() * parts.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal();
  mean_.assign(gaussian.mean.begin(), gaussian.mean.end());
  root_.assign(root.data(), root.data() + root.size());
}

// With A = R R', the root of A B has the trace of the root of R' B R, which is symmetric.
GanScores GanJudge::score(const ImageFeatures& images) const {
  const Gaussian other(images.responses_);
  const Eigen::Map<const Eigen::VectorXd> mean(mean_.data(), response_count);
  const Eigen::Map<const MatrixXd> root(root_.data(), response_count, response_count);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> product(root.transpose() * other.covariance * root,
                                                        Eigen::EigenvaluesOnly);
  const double frechet = (mean - other.mean).squaredNorm() + root.squaredNorm() +
                         other.covariance.trace() -
                         2 * product.eigenvalues().cwiseMax(0).cwiseSqrt().sum();
  return {1000 * std::max(frechet, 0.0),
          1000 * sliced_wasserstein(projections_, images.projections_)};
}

}  // namespace mantissa
