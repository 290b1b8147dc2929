// The CPU's kernel for every op. Each family of them has a source file.
#pragma once

#include "core/backend/cpu/context.hpp"

namespace mantissa::cpu {

/// T is the type that the op computes in: float or double.
template <class T>
struct ElementwiseKernels {
  static void run(Context& context, const op::Convert& op);
  static void run(Context& context, const op::Quantize& op);
  static void run(Context& context, const op::Add& op);
  static void run(Context& context, const op::Activate& op);
  static void run(Context& context, const op::ActivateBackward& op);
};

template <class T>
struct MatMulKernels {
  static void run(Context& context, const op::MatMul& op);
  /// For a pointwise convolution, which may ask for the statistics of the result's columns.
  static void run(Context& context, const op::MatMul& op, TensorId mean, TensorId variance);
};

template <class T>
struct ConvolutionKernels {
  static void run(Context& context, const op::Convolve& op);
};

template <class T>
struct DepthwiseKernels {
  static void run(Context& context, const op::Depthwise& op);
};

template <class T>
struct BroadcastKernels {
  static void run(Context& context, const op::AddBias& op);
  static void run(Context& context, const op::ScaleChannels& op);
  static void run(Context& context, const op::GateGradient& op);
};

template <class T>
struct ChannelKernels {
  static void run(Context& context, const op::ChannelSum& op);
  static void run(Context& context, const op::BatchStatistics& op);
  static void run(Context& context, const op::Normalize& op);
  static void run(Context& context, const op::NormalizeBackward& op);
  static void run(Context& context, const op::TrackStatistics& op);
};

template <class T>
struct PoolingKernels {
  static void run(Context& context, const op::MaxPool& op);
  static void run(Context& context, const op::MaxPoolBackward& op);
  static void run(Context& context, const op::AveragePool& op);
  static void run(Context& context, const op::AveragePoolBackward& op);
};

template <class T>
struct LossKernels {
  static void run(Context& context, const op::Loss& op);
};

template <class T>
struct UpdateKernels {
  static void run(Context& context, const op::Update& op);
};

template <class T>
struct StridedKernels {
  static void run(Context& context, const op::Map& op);
  static void run(Context& context, const op::Reduce& op);
  static void run(Context& context, const op::Dropout& op);
};

template <class T>
struct IndexingKernels {
  static void run(Context& context, const op::Resample& op);
  static void run(Context& context, const op::Augment& op);
  static void run(Context& context, const op::Embed& op);
  static void run(Context& context, const op::EmbedBackward& op);
};

template <class T>
struct RowKernels {
  static void run(Context& context, const op::RowNorm& op);
  static void run(Context& context, const op::RowNormBackward& op);
  static void run(Context& context, const op::Softmax& op);
  static void run(Context& context, const op::SoftmaxBackward& op);
};

template <class T>
struct AttentionKernels {
  static void run(Context& context, const op::Attention& op);
  static void run(Context& context, const op::AttentionBackward& op);
};

// No FP64 recipe packs its operands, so these two compute in float.

struct PackingKernels {
  static void run(Context& context, const op::Pack& op);
  static void run(Context& context, const op::Unpack& op);
  static void run(Context& context, const op::TrackAmax& op);
};

struct SignKernels {
  static void run(Context& context, const op::SaveSigns& op);
  static void run(Context& context, const op::SignGradient& op);
};

template <class... Families>
struct KernelSet : Families... {
  using Families::run...;
};

template <class T>
using Kernels =
    KernelSet<ElementwiseKernels<T>, MatMulKernels<T>, ConvolutionKernels<T>, DepthwiseKernels<T>,
              BroadcastKernels<T>, ChannelKernels<T>, PoolingKernels<T>, LossKernels<T>,
              UpdateKernels<T>, StridedKernels<T>, IndexingKernels<T>, RowKernels<T>,
              AttentionKernels<T>, PackingKernels, SignKernels>;

}  // namespace mantissa::cpu
