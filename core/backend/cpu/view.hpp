// A tensor's memory as a kernel sees it: runs of values in the compute type T, whatever is stored.
#pragma once

#include "core/backend/tensor.hpp"

namespace mantissa::cpu {

/// T is float or double. A tensor that is stored as T is used in place; any other passes through
/// a staging buffer that is small enough to stay in cache.
template <class T>
struct View {
  std::byte* data = nullptr;
  DType type = DType::F32;
  Shape shape;

  bool is_direct() const { return type == (std::is_same_v<T, double> ? DType::F64 : DType::F32); }
  T* direct() const { return reinterpret_cast<T*>(data); }

  /// Copies out, widening.
  void load(Range range, T* values) const;
  /// Copies in, rounding. Does nothing if `values` is the range itself.
  void store(Range range, const T* values) const;
  /// The same, but quicker, for values that the storage holds exactly.
  void store_exact(Range range, const T* values) const;
  /// Rounds values in place as storing them would.
  void round(T* values, Index count) const;

  /// The range's values, in place or in `staging`.
  T* read(Range range, T* staging) const {
    if (is_direct()) return direct() + range.begin;
    load(range, staging);
    return staging;
  }

  /// Where to compute the range's values before `store`.
  T* target(Range range, T* staging) const {
    return is_direct() ? direct() + range.begin : staging;
  }
};

extern template struct View<float>;
extern template struct View<double>;

}  // namespace mantissa::cpu
