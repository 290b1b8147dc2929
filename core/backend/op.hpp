// The closed set of ops. Each widens its inputs, sums in FP32 (FP64 for F64 tensors) and rounds
// to the type of each output. `dx` is the loss's gradient with respect to `x`.
#pragma once

#include <variant>
#include <vector>

#include "core/backend/tensor.hpp"
#include "core/numeric/element_math.hpp"
#include "core/numeric/rounder.hpp"
#include "core/numeric/update_math.hpp"

namespace mantissa {

/// A square window that slides over an image.
struct Window {
  Index size = 1;
  Index stride = 1;
  Index padding = 0;

  constexpr Index output_extent(Index input) const {
    return (input + 2 * padding - size) / stride + 1;
  }
  constexpr Index input_extent(Index output) const {
    return (output - 1) * stride + size - 2 * padding;
  }
};

namespace op {

/// y = x / divisor + offset
struct Convert {
  TensorId x, y;
  double divisor = 1;
  double offset = 0;
  /// Empty, or in place of those, one for each channel of RGB images of bytes.
  std::vector<double> divisors, offsets;
};

/// Rounds to a format that is narrower than y's type. If `scaled`, x is first multiplied by the
/// greatest power of two at which it fits the format, and divided by it afterwards.
struct Quantize {
  TensorId x, y;
  Format format;
  bool scaled = false;
};

struct Add {
  TensorId a, b, sum;
};

/// out(rows, columns) = a(rows, depth) b(depth, columns) + bias. All are row-major; a transposed
/// operand is stored with its two extents swapped.
struct MatMul {
  TensorId a, b, out;
  Index rows, columns, depth;
  bool transpose_a = false;
  bool transpose_b = false;
  Format compute_format = Format::FP32;
  TensorId bias = no_tensor;
};

/// Sums over everything but the channels: a bias's gradient.
struct ChannelSum {
  TensorId x, sum;
};

/// y = x + bias, for each channel.
struct AddBias {
  TensorId x, bias, y;
};

/// y = x gate, with a gate for each image and channel. It is its own gradient for x.
struct ScaleChannels {
  TensorId x, gate, y;
};

struct GateGradient {
  TensorId x, dy, dgate;
};

/// Which of a convolution's three tensors is computed from the other two.
enum class ConvResult : std::uint8_t { Output, Input, Filter };

/// A cross-correlation or one of its two gradients. A transposed convolution swaps the roles.
/// If the filter has fewer channels than the input, they fall into groups that do not mix.
struct Convolve {
  ConvResult result;
  TensorId input, filter, output;
  Window window;
  Format compute_format = Format::FP32;
};

/// A convolution with a group for each channel. It has no matmul, so TF32 does not round
/// it. With no filter, it takes each window's mean.
struct Depthwise {
  ConvResult result;
  TensorId input, filter, output;
  Window window;
};

struct Activate {
  Activation activation;
  TensorId x, y;
};

struct ActivateBackward {
  Activation activation;
  TensorId kept;  ///< Its input or its output: see `keeps_input`.
  TensorId dy, dx;
};

/// Each channel's mean and biased variance.
struct BatchStatistics {
  TensorId x, mean, variance;
};

struct NormTerms {
  TensorId mean, variance, gamma, beta;
  Activation activation = Activation::Identity;  ///< One that `fuses_with_norm`.
  double epsilon = 1e-5;
};

/// Batch norm and an activation, rounded after each as two ops would be.
struct Normalize {
  NormTerms terms;
  TensorId x, y;
};

/// Recomputes the activation's input from x, so y need not be kept: ReLU's gradient asks only for
/// a sign, which the two share. The statistics must be those of x.
struct NormalizeBackward {
  NormTerms terms;
  TensorId x, dy, dx;
  TensorId dgamma = no_tensor;
  TensorId dbeta = no_tensor;
};

/// Moves the running statistics on. `count` values a channel went into the batch's.
struct TrackStatistics {
  TensorId mean, variance, running_mean, running_variance, batches;
  Index count;
  double momentum = 0.1;
};

/// `choice` (U8) is the winner's position in its window, row by row.
struct MaxPool {
  Window window;
  TensorId x, y, choice;
};

struct MaxPoolBackward {
  Window window;
  TensorId choice, dy, dx;
};

/// The mean over each whole image.
struct AveragePool {
  TensorId x, y;
};

struct AveragePoolBackward {
  TensorId dy, dx;
};

/// `Real` and `Fake` are the logistic loss against all ones and all zeros; they take no target.
enum class LossKind : std::uint8_t { CrossEntropy, SquaredError, Real, Fake };

/// The mean loss (F64), and its gradient times the loss scale in `control`.
struct Loss {
  LossKind kind;
  TensorId prediction, target, control, loss, gradient;
  double smoothing = 0;  ///< Of the labels, for cross-entropy.
};

struct UpdateSlot {
  TensorId weight, gradient;
  TensorId master = no_tensor;
  TensorId first_moment = no_tensor;  ///< Absent for SGD without momentum.
  TensorId second_moment = no_tensor;
  // Where the tensors' types do not do all the rounding:
  std::optional<Format> weight_format;
  std::optional<Format> moment_format;
  Rounding rounding = Rounding::Nearest;  ///< To `weight_format`.
};

/// Unscales and checks all of a network's gradients, then updates its weights or skips.
struct Update {
  OptimizerRule rule;
  LossScale scale;
  TensorId control;
  std::vector<UpdateSlot> slots;
  /// An element's stochastic rounding takes draw number `rounding_draw` of this seed and update.
  Index seed = 0;

  static constexpr Index rounding_draw(Index slot, Index element) { return (slot << 42) + element; }
};

}  // namespace op

using Op =
    std::variant<op::Convert, op::Quantize, op::Add, op::MatMul, op::ChannelSum, op::AddBias,
                 op::ScaleChannels, op::GateGradient, op::Convolve, op::Depthwise, op::Activate,
                 op::ActivateBackward, op::BatchStatistics, op::Normalize, op::NormalizeBackward,
                 op::TrackStatistics, op::MaxPool, op::MaxPoolBackward, op::AveragePool,
                 op::AveragePoolBackward, op::Loss, op::Update>;

struct Access {
  std::vector<TensorId> reads;
  std::vector<TensorId> writes;
  /// An input whose memory the first output may take over, if nothing reads it later.
  TensorId reusable = no_tensor;
};

Access access_of(const Op& op);

}  // namespace mantissa
