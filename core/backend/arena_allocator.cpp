#include "core/backend/arena_allocator.hpp"

#include <bit>

namespace mantissa {
namespace {

/// The lowest offset from `offset` on at which `size` bytes are free.
Index first_gap(const std::vector<Range>& used, Index offset, Index size) {
  auto next = std::partition_point(used.begin(), used.end(),
                                   [&](Range range) { return range.end <= offset; });
  for (; next != used.end() && next->begin < offset + size; ++next) offset = next->end;
  return offset;
}

void merge_into(std::vector<Range>& used, Range added) {
  const auto first = std::partition_point(used.begin(), used.end(),
                                          [&](Range range) { return range.end < added.begin; });
  auto last = first;
  for (; last != used.end() && last->begin <= added.end; ++last)
    added = {std::min(added.begin, last->begin), std::max(added.end, last->end)};
  if (first == last) {
    used.insert(first, added);
    return;
  }
  *first = added;
  used.erase(first + 1, last);
}

/// The fewest segments that make up the leaves from `begin` to `end`.
template <class Visit>
void for_each_segment(Index begin, Index end, const Visit& visit) {
  for (; begin < end; begin /= 2, end /= 2) {
    if (begin % 2 == 1) visit(begin++);
    if (end % 2 == 1) visit(--end);
  }
}

}  // namespace

ArenaAllocator::ArenaAllocator(Index ops)
    : leaves_(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(ops)))),
      segments_(2 * leaves_) {}

Range ArenaAllocator::allocate(Range ops, Index size) {
  if (size == 0 || ops.size() <= 0) return {0, size};
  const Index first = leaves_ + ops.begin;
  const Index end = leaves_ + ops.end;
  // Another block overlaps this one if it is alive at this one's first op, or begins later in it.
  std::vector<const ByteRanges*> in_use;
  const auto avoid = [&](const ByteRanges& ranges) {
    if (!ranges.empty()) in_use.push_back(&ranges);
  };
  for (Index above = first; above > 0; above /= 2) avoid(segments_[above].throughout);
  for_each_segment(first, end, [&](Index part) { avoid(segments_[part].beginning); });

  Index offset = 0;
  for (Index tried = -1; tried != offset;) {
    tried = offset;
    for (const ByteRanges* ranges : in_use) offset = first_gap(*ranges, offset, size);
  }

  const Range bytes{offset, offset + size};
  for (Index above = first; above > 0; above /= 2) merge_into(segments_[above].beginning, bytes);
  for_each_segment(first, end, [&](Index part) { merge_into(segments_[part].throughout, bytes); });
  return bytes;
}

}  // namespace mantissa
