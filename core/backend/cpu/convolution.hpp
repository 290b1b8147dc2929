// The ways in which one group of a convolution is computed.
#pragma once

#include "core/backend/cpu/operands.hpp"

namespace mantissa::cpu {

/// E is the type of the terms that it multiplies.
template <class E>
struct Convolution {
  View<SumOf<E>> input, filter, output;
  Window window;
  Format compute_format;
  TensorId mean = no_tensor;  ///< Of the output, if it is wanted.
  TensorId variance = no_tensor;

  /// Images have a line for each pixel, and a filter has one for each tap.
  StoredMatrix<E> lines_of(View<SumOf<E>> view) const {
    return {view, view.shape.c, compute_format};
  }
};

/// A filter's gradient sums over pixels, so each is paired with the same pixel of another image:
/// the first half of the batch with the second.
template <class E>
struct PairedImages {
  /// Of the first half.
  static Shape shape_of(const Shape& batch) { return batch.with_batch(terms_in<E>(batch.n)); }

  /// In pixels. Empty for an odd image out.
  static std::optional<Index> partner_distance(const Shape& batch, Index image) {
    const Shape half = shape_of(batch);
    return image + half.n < batch.n ? std::optional(half.pixels()) : std::nullopt;
  }
};

/// The output, or the input's gradient, directly.
template <class E>
void gather(Context& context, const Convolution<E>& convolution, op::ConvResult result);

template <class E>
void sum_filter_gradient(Context& context, const Convolution<E>& convolution);

// For an input with too few channels to fill a vector:

template <class E>
void thin_input_gradient(Context& context, const Convolution<E>& convolution);

template <class E>
void thin_filter_gradient(Context& context, const Convolution<E>& convolution);

}  // namespace mantissa::cpu
