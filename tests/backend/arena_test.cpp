// The arena's allocator, against a search that compares every pair of blocks.
#include <gtest/gtest.h>

#include "core/backend/arena_allocator.hpp"
#include "core/numeric/random.hpp"

namespace mantissa::test {
namespace {

struct PlacedBlock {
  Range ops, bytes;
};

Index lowest_free_offset(const std::vector<PlacedBlock>& placed, Range ops, Index size) {
  const auto meet = [](Range a, Range b) { return a.begin < b.end && b.begin < a.end; };
  for (Index offset = 0;; ++offset) {
    if (std::none_of(placed.begin(), placed.end(), [&](const PlacedBlock& other) {
          return meet(other.ops, ops) && meet(other.bytes, {offset, offset + size});
        }))
      return offset;
  }
}

TEST(ArenaAllocator, GivesTheLowestOffsetThatIsFreeForAWholeLifeOnSeededBlocks) {
  for (Index trial = 0; trial < 100; ++trial) {
    const RandomStream random(0, Draw::Shapes, trial);
    const Index ops = 1 + trial % 37;
    ArenaAllocator arena(ops);
    std::vector<PlacedBlock> placed;
    for (Index draw = 0; draw < 120; draw += 3) {
      const Index first = random.below(draw, ops);
      const Range life{first, first + 1 + random.below(draw + 1, ops - first)};
      const Index size = 1 + random.below(draw + 2, 8);
      const Range bytes = arena.allocate(life, size);
      ASSERT_EQ(bytes.begin, lowest_free_offset(placed, life, size)) << trial;
      ASSERT_EQ(bytes.size(), size);
      placed.push_back({life, bytes});
    }
  }
}

}  // namespace
}  // namespace mantissa::test
