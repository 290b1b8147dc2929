// The shapes that tell lines apart without their colours. None is that of a mark for a step.
#pragma once

#include <array>
#include <cstdint>

namespace mantissa::ui {

struct Marker {
  enum class Shape : std::uint8_t { Square, Circle, Star, Diamond, Triangle, Pentagon };

  Shape shape;
  bool is_hollow;
};

constexpr Marker marker_of(int number) {
  using enum Marker::Shape;
  constexpr std::array markers{Marker{Square, false},  Marker{Circle, true},
                               Marker{Star, false},    Marker{Square, true},
                               Marker{Triangle, true}, Marker{Pentagon, false},
                               Marker{Diamond, true},  Marker{Pentagon, true}};
  return markers.at(number % markers.size());
}

}  // namespace mantissa::ui
