#include "core/data/example_order.hpp"

#include <numeric>

#include "core/numeric/random.hpp"

namespace mantissa {

std::span<const Index> ExampleOrder::batch(Index step) {
  const Index steps_per_epoch = std::ssize(order_) / batch_;
  if (const Index epoch = step / steps_per_epoch; epoch != epoch_) {
    epoch_ = epoch;
    std::iota(order_.begin(), order_.end(), Index{0});
    // std::shuffle's result differs between standard libraries.
    const RandomStream random(seed_, Draw::Shuffle, epoch);
    for (Index last = std::ssize(order_) - 1; shuffle_ && last > 0; --last) {
      std::swap(order_[last], order_[random.below(last, last + 1)]);
    }
  }
  return std::span(order_).subspan(step % steps_per_epoch * batch_, batch_);
}

std::vector<Index> fixed_order(Index count, bool mixed) {
  if (count == 0) return {};
  ExampleOrder order(count, count, -1, mixed);
  const std::span<const Index> all = order.batch(0);
  return {all.begin(), all.end()};
}

}  // namespace mantissa
