// What a list of JSON keys is written with. Each `fields` names a type's keys once, for both ways.
#pragma once

#include <type_traits>

namespace mantissa::json {

template <class T, class Stored>
concept Is = std::is_same_v<std::remove_const_t<T>, Stored>;

/// A key that files of an earlier release lack. Its value then keeps its default.
template <class T>
struct Added {
  explicit Added(T& field) : value(field) {}

  T& value;
};

}  // namespace mantissa::json
