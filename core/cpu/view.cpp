#include "core/cpu/view.hpp"

#include <array>

#include "core/cpu/convert.hpp"

namespace mantissa::cpu {

template <class T>
void View<T>::load(Range range, T* values) const {
  with_storage(type, [&]<class S>(std::type_identity<S>) {
    convert(reinterpret_cast<const S*>(data) + range.begin, values, range.size());
  });
}

template <class T>
void View<T>::store(Range range, const T* values) const {
  if (is_direct() && values == direct() + range.begin) return;
  with_storage(type, [&]<class S>(std::type_identity<S>) {
    convert(values, reinterpret_cast<S*>(data) + range.begin, range.size());
  });
}

template <class T>
void View<T>::round(T* values, Index count) const {
  if (is_direct()) return;
  with_storage(type, [&]<class S>(std::type_identity<S>) {
    std::array<S, 256> stored{};
    for_each_piece({0, count}, std::ssize(stored), [&](Range piece) {
      convert(values + piece.begin, stored.data(), piece.size());
      convert(stored.data(), values + piece.begin, piece.size());
    });
  });
}

template struct View<float>;
template struct View<double>;

}  // namespace mantissa::cpu
