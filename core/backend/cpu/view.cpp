#include "core/backend/cpu/view.hpp"

#include <array>

#include "core/backend/cpu/convert.hpp"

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
void View<T>::store_exact(Range range, const T* values) const {
  if (type != DType::BF16) {
    store(range, values);
    return;
  }
  auto* upper_halves = reinterpret_cast<std::uint16_t*>(data) + range.begin;
#pragma omp simd
  for (Index i = 0; i < range.size(); ++i)
    upper_halves[i] = static_cast<std::uint16_t>(
        std::bit_cast<std::uint32_t>(static_cast<float>(values[i])) >> 16);
}

template <class T>
void View<T>::round(T* values, Index count) const {
  if (is_direct()) return;
  with_storage(type, [&]<class S>(std::type_identity<S>) {
    const Index whole = count / convert_width * convert_width;
#pragma GCC unroll 4
    for (Index i = 0; i < whole; i += convert_width)
      round_vector(values + i, std::type_identity<S>());
    for (Index i = whole; i < count; ++i) values[i] = convert_value<T>(convert_value<S>(values[i]));
  });
}

template struct View<float>;
template struct View<double>;

}  // namespace mantissa::cpu
