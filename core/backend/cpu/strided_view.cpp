#include "core/backend/cpu/strided_view.hpp"

#include "core/backend/cpu/convert.hpp"

namespace mantissa::cpu {

template <class T>
const T* StridedView<T>::read(Range positions, T* staging) const {
  if (view_.data == nullptr) {
    std::fill_n(staging, positions.size(), constant_);
    return staging;
  }
  if (is_dense()) return view_.read(elements(positions), staging);
  const Index stride = walk_.strides[0];
  with_storage(view_.type, [&]<class S>(std::type_identity<S>) {
    for_each_stretch(walk_, positions, [&](Index position, Index count, Index element) {
      const S* from = reinterpret_cast<const S*>(view_.data) + element;
      T* to = staging + (position - positions.begin);
      if (stride == 1) return convert(from, to, count);
      for (Index i = 0; i < count; ++i) to[i] = convert_value<T>(from[i * stride]);
    });
  });
  return staging;
}

template <class T>
void StridedView<T>::store(Range positions, const T* values) const {
  if (is_dense()) return view_.store(elements(positions), values);
  const Index stride = walk_.strides[0];
  with_storage(view_.type, [&]<class S>(std::type_identity<S>) {
    for_each_stretch(walk_, positions, [&](Index position, Index count, Index element) {
      const T* from = values + (position - positions.begin);
      S* to = reinterpret_cast<S*>(view_.data) + element;
      if (stride == 1) return convert(from, to, count);
      for (Index i = 0; i < count; ++i) to[i * stride] = convert_value<S>(from[i]);
    });
  });
}

template class StridedView<float>;
template class StridedView<double>;

}  // namespace mantissa::cpu
