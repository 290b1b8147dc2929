// The ways in which one group of a convolution is computed.
#pragma once

#include "core/backend/cpu/context.hpp"

namespace mantissa::cpu {

template <class T>
struct Convolution {
  View<T> input, filter, output;
  Window window;
  Format compute_format;
};

/// The output, or the input's gradient, directly.
template <class T>
void gather(Context& context, const Convolution<T>& convolution, op::ConvResult result);

template <class T>
void sum_filter_gradient(Context& context, const Convolution<T>& convolution);

// For an input with too few channels to fill a vector:

template <class T>
void thin_input_gradient(Context& context, const Convolution<T>& convolution);

template <class T>
void thin_filter_gradient(Context& context, const Convolution<T>& convolution);

}  // namespace mantissa::cpu
