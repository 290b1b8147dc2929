// All that a data set holds, to hold one form of it against another.
#pragma once

#include "core/numeric/random.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

/// Each example's input and target, training examples first.
inline std::vector<std::vector<std::byte>> examples_of(const DataRequest& request) {
  constexpr Index side = 8;
  const DataInfo info = describe_data(request);
  const auto data = open_data(info, side);
  const Index bytes = info.channels * (info.is_table ? Index{sizeof(double)} : side * side);
  std::vector<std::vector<std::byte>> all;
  for (const Split split : {Split::Train, Split::Test}) {
    for (Index i = 0; i < (split == Split::Train ? info.train_examples : info.test_examples); ++i) {
      const std::span example = all.emplace_back(bytes + info.target_bytes());
      data->read(split, i, example.first(bytes), example.subspan(bytes));
    }
  }
  return all;
}

/// With a few seeded bytes changed, added or taken out.
inline std::string mutated(std::string bytes, Index seed, std::string_view alphabet = {}) {
  const RandomStream random(seed, Draw::Shapes, 0);
  for (Index change = 0; change < 3 * (1 + seed % 4); change += 3) {
    const Index place = random.below(change, std::ssize(bytes));
    const char letter = alphabet.empty() ? static_cast<char>(random.bits(change + 1))
                                         : alphabet[random.below(change + 1, std::ssize(alphabet))];
    const Index kind = random.below(change + 2, 3);
    bytes.replace(place, kind == 0 ? 0 : 1, kind == 1 ? 0 : 1, letter);
  }
  return bytes;
}

}  // namespace mantissa::test
