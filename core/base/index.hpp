// The signed integer for counts, offsets and bytes, and ranges of it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace mantissa {

using Index = std::int64_t;

inline constexpr Index mebibyte = Index{1} << 20;

constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// A tile length near `most`, in multiples of `multiple`, that cuts `extent` evenly.
constexpr Index even_tile(Index extent, Index most, Index multiple = 1) {
  return std::min(extent, round_up(ceil_div(extent, ceil_div(extent, most)), multiple));
}

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr Index pieces(Index length) const { return ceil_div(size(), length); }
  /// One of the `pieces(length)` consecutive parts; the last may be short.
  constexpr Range piece(Index number, Index length) const {
    return {begin + number * length, std::min(end, begin + (number + 1) * length)};
  }
};

template <class Visit>
void for_each_piece(Range whole, Index length, const Visit& visit) {
  for (Index begin = whole.begin; begin < whole.end; begin += length) {
    visit(Range{begin, std::min(whole.end, begin + length)});
  }
}

}  // namespace mantissa
