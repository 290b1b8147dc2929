// The shapes that tell lines apart without their colours. None is that of a mark for a step.
#pragma once

#include <array>
#include <cstdint>

namespace mantissa::ui {

struct Bead {
  enum class Shape : std::uint8_t { Square, Circle, Star, Diamond, Triangle, Pentagon };

  Shape shape;
  bool is_hollow;
};

constexpr Bead bead_of(int number) {
  using enum Bead::Shape;
  constexpr std::array beads{Bead{Square, false}, Bead{Circle, true},   Bead{Star, false},
                             Bead{Square, true},  Bead{Triangle, true}, Bead{Pentagon, false},
                             Bead{Diamond, true}, Bead{Pentagon, true}};
  return beads.at(number % beads.size());
}

}  // namespace mantissa::ui
