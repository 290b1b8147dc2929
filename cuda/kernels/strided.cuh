// Strided tensors of any type, as kernels read and write them.
#pragma once

#include "cuda/kernels/pack.cuh"
#include "cuda/kernels/plane.cuh"

namespace mantissa::cuda {

/// As `load` and `store`, but for integers too.
template <class T, int N>
__device__ Pack<T, N> load_any(Values values, Index first) {
  if (values.type == DType::U8)
    return widened<T>(load_stored<N>(static_cast<const std::uint8_t*>(values.data) + first));
  if (values.type == DType::I32)
    return widened<T>(load_stored<N>(static_cast<const std::int32_t*>(values.data) + first));
  return load<T, N>(values, first);
}

template <class T, int N>
__device__ void store_any(Values values, Index first, const Pack<T, N>& wide) {
  if (values.type == DType::U8) {
    store(static_cast<std::uint8_t*>(values.data) + first, wide);
  } else if (values.type == DType::I32) {
    store(static_cast<std::int32_t*>(values.data) + first, wide);
  } else {
    store(values, first, wide);
  }
}

/// Divides any number. Those from 2^31 on take a long division, and only a large tensor has them.
struct WideDivisor {
  static constexpr Index quick_max = std::numeric_limits<int>::max();

  Index value = 1;
  Divisor quick;

  WideDivisor() = default;
  /// A divisor beyond `quick_max` gives every smaller number the same quotient as that does.
  explicit WideDivisor(Index divisor) : value(divisor), quick(std::min(divisor, quick_max)) {}

  __device__ Index quotient(Index dividend) const {
    return dividend < quick_max ? quick.quotient(static_cast<int>(dividend)) : dividend / value;
  }
};

/// A `Walk`, as kernels take it.
class GpuWalk {
 public:
  explicit GpuWalk(const Walk& walk)
      : rank_(walk.rank), strides_(walk.strides), offset_(walk.offset) {
    for (int axis = 0; axis < rank_; ++axis) extents_.at(axis) = WideDivisor(walk.extents.at(axis));
  }

  __device__ Index step() const { return strides_[0]; }

  __device__ Index at(Index position) const {
    Index rest = position;
    Index element = offset_;
    for (int axis = 0; axis + 1 < rank_; ++axis) {
      const Index above = extents_[axis].quotient(rest);
      element += (rest - above * extents_[axis].value) * strides_[axis];
      rest = above;
    }
    return element + rest * strides_[rank_ - 1];
  }

  /// Whether each `width` positions are one aligned access, or one value.
  bool has_packs_of(int width) const {
    const auto is_aligned = [&](Index elements) { return elements % width == 0; };
    return extents_[0].value % width == 0 &&
           (strides_[0] == 0 ||
            (strides_[0] == 1 && is_aligned(offset_) &&
             std::all_of(strides_.begin() + 1, strides_.begin() + rank_, is_aligned)));
  }

 private:
  int rank_;
  std::array<WideDivisor, max_rank> extents_;
  std::array<Index, max_rank> strides_;
  Index offset_;
};

template <class T>
struct StridedValues {
  StridedValues(const Binding& binding, std::span<const Index> extents, const AxisOrder& axes,
                const Strided& of)
      : values(binding.values(of.tensor)),
        walk(Walk(extents, axes, of)),
        constant(static_cast<T>(of.constant)) {}

  template <int N>
  __device__ Pack<T, N> load(Index position) const {
    if (values.data != nullptr && walk.step() != 0)
      return load_any<T, N>(values, walk.at(position));
    const T value =
        values.data == nullptr ? constant : load_any<T, 1>(values, walk.at(position))[0];
    return pack_of<N>([&](int) { return value; });
  }

  template <int N>
  __device__ void store(Index position, const Pack<T, N>& wide) const {
    store_any(values, walk.at(position), wide);
  }

  Values values;
  GpuWalk walk;
  T constant;
};

}  // namespace mantissa::cuda
