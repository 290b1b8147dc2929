// A loop shared among threads, for work that is long enough to pay for starting them.
#pragma once

#include <future>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

/// Calls `visit(number)` for all of `range`, and passes an exception on.
template <class Visit>
void for_each_in_parallel(Range range, Index threads, const Visit& visit) {
  std::vector<std::future<void>> shares;
  for_each_piece(range, ceil_div(range.size(), threads), [&](Range share) {
    shares.push_back(std::async(std::launch::async, [&visit, share] {
      for (Index number = share.begin; number < share.end; ++number) visit(number);
    }));
  });
  for (std::future<void>& share : shares) share.get();
}

}  // namespace mantissa
