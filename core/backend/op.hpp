// The closed set of ops. Each widens its inputs, sums in FP32 (FP64 for F64 tensors) and rounds
// to the type of each output. A fused op rounds wherever its parts would. `dx` is the loss's
// gradient with respect to `x`.
#pragma once

#include <variant>
#include <vector>

#include "core/backend/strided.hpp"
#include "core/backend/window.hpp"
#include "core/numeric/packing.hpp"
#include "core/numeric/pointwise_math.hpp"
#include "core/numeric/random.hpp"
#include "core/numeric/rounder.hpp"
#include "core/numeric/update_math.hpp"

namespace mantissa {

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

/// Quantises x into a tensor of bytes, with its scales.
struct Pack {
  TensorId x, packed;
  Packing packing;
  // For delayed scaling: the `AmaxHistory` with the scale, and where x's own amax goes (F32).
  TensorId history = no_tensor;
  TensorId amax = no_tensor;
  // For stochastic rounding:
  TensorId control = no_tensor;
  Index seed = 0;
  Index node = 0;

  /// Each update, node and matmul has its own draws.
  constexpr std::uint64_t key(const UpdateControl& state) const {
    return RandomStream(seed, Draw::Gradients, static_cast<Index>(state.updates))
        .bits(2 * node + (packing.along == Along::Rows ? 0 : 1));
  }
};

/// The values that a matmul would take from a packed matrix, for a kernel that cannot read one.
struct Unpack {
  TensorId packed, y;
  Packing packing;
};

/// Adds an amax to a history, and sets the scale for the next step.
struct TrackAmax {
  TensorId amax, history;
  Format format;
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
  Index batches = 1;  ///< How many matrices each tensor holds. Several take no bias.
  /// Of an operand that is packed. It is not rounded to the compute format, which is the result's.
  std::optional<Packing> a_packing, b_packing;
  Activation activation = Activation::Identity;  ///< Only on a device that `has_epilogues`.
  /// The matrices' elements in their stored order, unless they fill their tensor in that order.
  /// Lines are contiguous and evenly spaced. Only for several matrices, on a device that
  /// `has_strided_matmuls`.
  std::optional<Walk> a_walk, b_walk, out_walk;
};

/// Sums over everything but the channels: a bias's gradient.
struct ChannelSum {
  TensorId x, sum;
};

/// y = activation(x + bias), with a bias for each channel.
struct AddBias {
  TensorId x, bias, y;
  Activation activation = Activation::Identity;  ///< One that `fuses_with_norm`.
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
  /// The `BatchStatistics` of an output without groups. Only on a device that `has_epilogues`.
  TensorId mean = no_tensor;
  TensorId variance = no_tensor;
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

/// A bit for each value, from the lowest of each byte on: whether it `counts_as_positive`.
struct SaveSigns {
  Activation activation;
  TensorId x, signs;

  static constexpr Index bytes_for(Index values) { return 4 * ceil_div(values, 32); }
};

/// `ActivateBackward` from those bits, for an activation that `needs_only_sign`.
struct SignGradient {
  Activation activation;
  TensorId signs, dy, dx;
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

/// y = activation(batch norm(x) + residual)
struct Normalize {
  NormTerms terms;
  TensorId x, y;
  TensorId residual = no_tensor;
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

/// out = function(operands), at each position of the extents. The tensors may have any types.
struct Map {
  Function function;
  std::vector<Index> extents;
  Strided out;
  std::array<Strided, 3> operands;
  /// If it is not -1, `out` is this operand's gradient, before any sum over its broadcast axes.
  int gradient_of = -1;
  Strided dy;
};

enum class Reduction : std::uint8_t { Sum, Max };

/// out = factor times the reduction of x over the axes along which out's stride is zero.
struct Reduce {
  Reduction kind;
  std::vector<Index> extents;
  Strided x, out;
  double factor = 1;
};

/// y(outer, j, inner) = the sum of weight times x(outer, source, inner) over the table's row j. The
/// table (F64) holds where each row's pairs start, where the last ends, and the (source, weight)
/// pairs. It resizes, pools, pads or reorders along one axis, and its transpose is the gradient.
struct Resample {
  TensorId x, table, y;
  Index outer, from, to, inner;
};

/// Which values dropout zeroes. It depends only on the seed, the step, the node and a value's place
/// in PyTorch's order, so every recipe and every replay draws the same.
struct DropoutMask {
  double probability = 0;
  TensorId clock = no_tensor;
  Index seed = 0;
  Index node = 0;
};

/// A `DropoutMask` in one step.
template <class T>
class MaskDraws {
 public:
  MANTISSA_SHARED MaskDraws(const DropoutMask& mask, const StepClock* clock)
      : random_(mask.seed, Draw::Dropout, clock == nullptr ? 0 : static_cast<Index>(clock->step)),
        first_(mask.node << 42),
        threshold_(static_cast<std::uint64_t>(mask.probability * 0x1p53)),
        kept_(static_cast<T>(mask.probability < 1 ? 1 / (1 - mask.probability) : 0)) {}

  /// What the value at this place is multiplied by.
  MANTISSA_SHARED T factor(Index place) const {
    return threshold_ > 0 && random_.bits(first_ + place) >> 11 < threshold_ ? T{0} : kept_;
  }

 private:
  RandomStream random_;
  Index first_;
  std::uint64_t threshold_;
  T kept_;
};

/// It is its own gradient.
struct Dropout {
  DropoutMask mask;
  std::vector<Index> extents;
  Strided x, y;
};

/// Moves each image by up to `max_shift` pixels each way, fills in zeros, and mirrors half of them.
struct Augment {
  TensorId x, y, clock;
  Index seed = 0;
  bool flips = false;
  Index max_shift = 0;

  struct Move {
    Index down, across;
    bool is_flipped;
  };

  constexpr Move move_of(Index step, Index image) const {
    const RandomStream random(seed, Draw::Augment, step);
    return {random.below(3 * image, 2 * max_shift + 1) - max_shift,
            random.below(3 * image + 1, 2 * max_shift + 1) - max_shift,
            flips && random.below(3 * image + 2, 2) == 1};
  }
};

/// Row i of y is the table's row `indices[i]` (I32), or NaN if there is no such row.
struct Embed {
  TensorId table, indices, y;
};

struct EmbedBackward {
  TensorId indices, dy, dtable;
  Index padding_row = -1;  ///< Its gradient stays zero.
};

/// Layer norm over the channels, or RMS norm if it does not subtract the mean.
struct RowNormTerms {
  TensorId gamma = no_tensor;
  TensorId beta = no_tensor;
  bool subtracts_mean = true;
  double epsilon = 1e-5;
};

struct RowNorm {
  RowNormTerms terms;
  TensorId x, y;
};

struct RowNormBackward {
  RowNormTerms terms;
  TensorId x, dy, dx;
  TensorId dgamma = no_tensor;
  TensorId dbeta = no_tensor;
};

/// Over the channels.
struct Softmax {
  TensorId x, y;
  bool is_log = false;
};

struct SoftmaxBackward {
  TensorId y, dy, dx;
  bool is_log = false;
};

/// dropout(softmax(scale q k' + mask)) v, with scores that are never stored or rounded. The axes
/// are (batch, head, position, depth), and the last has a stride of 1. A row that sees no key is
/// zero.
struct AttentionTerms {
  Index batch, heads;
  Index key_heads;  ///< Each serves a group of neighbouring heads.
  Index queries, keys, depth, value_depth;
  double scale;
  bool is_causal;
  Strided q, k, v, y;
  /// Each row's log of the softmax's denominator, in the type of the sums.
  TensorId log_sums;
  /// Over (batch, head, query, key). It is added, or if it is U8, is 0 for a key that is hidden.
  Strided mask;
  DropoutMask dropout;
};

struct Attention {
  AttentionTerms terms;
};

struct AttentionBackward {
  AttentionTerms terms;
  Strided dy, dq, dk, dv;
};

/// The mean loss (F64), and its gradient times the loss scale in `control`. A row is an item.
struct Loss {
  LossKind kind;
  TensorId prediction, target, control, loss, gradient;
  double smoothing = 0;  ///< Of the labels, for cross-entropy.
  double weight = 1;     ///< Multiplies both results: a batch's share of a step.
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
  bool decays = true;
  TensorId compensation = no_tensor;  ///< For Kahan summation, in the weight's format.
};

/// Unscales and checks all of a network's gradients, then updates its weights or skips.
struct Update {
  OptimizerRule rule;
  LossScale scale;
  TensorId control;
  std::vector<UpdateSlot> slots;
  /// An element's stochastic rounding takes draw number `rounding_draw` of this seed and update.
  Index seed = 0;
  TensorId clock = no_tensor;  ///< Absent if the learning rate has no schedule.

  static constexpr Index rounding_draw(Index slot, Index element) { return (slot << 42) + element; }
};

}  // namespace op

using Op = std::variant<
    op::Convert, op::Quantize, op::Add, op::MatMul, op::ChannelSum, op::AddBias, op::ScaleChannels,
    op::GateGradient, op::Convolve, op::Depthwise, op::Activate, op::ActivateBackward,
    op::BatchStatistics, op::Normalize, op::NormalizeBackward, op::TrackStatistics, op::MaxPool,
    op::MaxPoolBackward, op::AveragePool, op::AveragePoolBackward, op::Loss, op::Update, op::Map,
    op::Reduce, op::Resample, op::Dropout, op::Augment, op::Embed, op::EmbedBackward, op::RowNorm,
    op::RowNormBackward, op::Softmax, op::SoftmaxBackward, op::Attention, op::AttentionBackward,
    op::Pack, op::Unpack, op::TrackAmax, op::SaveSigns, op::SignGradient>;

struct Access {
  std::vector<TensorId> reads;
  std::vector<TensorId> writes;
  /// An input whose memory the first output may take over, if nothing reads it later.
  TensorId reusable = no_tensor;
};

Access access_of(const Op& op);

/// Where attention or a batched matmul writes in a tensor, which other ops may write parts of too.
/// Empty if the op does not write it through strides.
std::vector<Walk> parts_written(const Op& op, TensorId tensor);

/// Whether its arithmetic is in FP64.
bool computes_in_double(std::span<const Tensor> tensors, const Op& op);

}  // namespace mantissa
