// Which training example comes where: a function of the seed and the step alone.
#pragma once

#include <span>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

class ExampleOrder {
 public:
  ExampleOrder(Index examples, Index batch, Index seed, bool shuffle)
      : batch_(batch), seed_(seed), shuffle_(shuffle), order_(examples) {}

  /// Steps count from zero. An epoch's short last batch is dropped.
  std::span<const Index> batch(Index step);

 private:
  Index batch_, seed_;
  bool shuffle_;
  Index epoch_ = -1;
  std::vector<Index> order_;
};

/// 0 to `count` - 1. If they are `mixed`, it is in the same way for every seed.
std::vector<Index> fixed_order(Index count, bool mixed);

}  // namespace mantissa
