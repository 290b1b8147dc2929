// Each channel's mean and variance over a batch, from parts that are measured while they are in
// cache: by batch norm, or by the convolution that has just written them.
#pragma once

#include "core/backend/cpu/context.hpp"

namespace mantissa::cpu {

template <class T>
class ChannelMoments {
 public:
  /// The parts divide x's pixels. `tasks` can measure them at once.
  ChannelMoments(Context& context, View<T> x, Index parts, Index tasks);

  /// Each of a part's channels must be measured once.
  void measure(Index part, Range pixels, Range channels, Index lane) const;
  void store(TensorId mean, TensorId variance) const;

 private:
  Context& context_;
  View<T> x_;
  Index parts_;
  Index length_;  ///< Of a chunk: as many pixels as make long loops.
  Scratch<T> staging_, sums_, centres_;
  Scratch<T> means_, squares_;  ///< By part.
  Index* pixels_;
};

}  // namespace mantissa::cpu
