// A few neighbouring values that a thread moves in one access, and their conversions.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <stdexcept>

#include "cuda/kernels/launch.cuh"

#ifdef __CUDACC__
#define MANTISSA_UNROLL _Pragma("unroll")
#define MANTISSA_UNROLL_BY_4 _Pragma("unroll 4")
#define MANTISSA_KEEP_LOOP _Pragma("unroll 1")
#else
#define MANTISSA_UNROLL
#define MANTISSA_UNROLL_BY_4
#define MANTISSA_KEEP_LOOP
#endif

namespace mantissa::cuda {

/// The type that arithmetic on a stored type is done in.
template <class S>
using Wide = std::conditional_t<std::is_same_v<S, double>, double, float>;

inline constexpr int widest_access = 16;

template <class S>
inline constexpr int full_width = widest_access / sizeof(S);

template <int N>
using Width = std::integral_constant<int, N>;

template <class E, int N>
struct alignas(std::min<std::size_t>(sizeof(E) * N, widest_access)) Pack {
  std::array<E, N> values;

  __device__ E& operator[](int lane) { return values[lane]; }
  __device__ const E& operator[](int lane) const { return values[lane]; }
};

/// Calls `visit` with 0 to N - 1, unrolled so that packs stay in registers.
template <int N, class Visit>
__device__ void for_each_lane(const Visit& visit) {
  MANTISSA_UNROLL
  for (int lane = 0; lane < N; ++lane) visit(lane);
}

template <int N, class Value>
__device__ auto pack_of(const Value& value) {
  Pack<decltype(value(0)), N> pack;
  for_each_lane<N>([&](int lane) { pack[lane] = value(lane); });
  return pack;
}

// The GPU converts 16-bit types in one instruction, where core/numeric would take a dozen.

template <class T, class S, int N>
__device__ Pack<T, N> widened(const Pack<S, N>& stored) {
  return pack_of<N>([&](int lane) {
    if constexpr (std::is_same_v<S, Half>) {
      __half_raw raw;
      raw.x = stored[lane].bits;
      return static_cast<T>(__half2float(raw));
    } else {
      return value_cast<T>(stored[lane]);
    }
  });
}

template <class S, class T, int N>
__device__ Pack<S, N> narrowed(const Pack<T, N>& wide) {
  if constexpr (is_narrow<S>) {
    Pack<S, N> stored;
    for_each_lane<(N + 1) / 2>([&](int pair) {
      const int second = N == 1 ? 0 : 2 * pair + 1;
      const auto low = static_cast<float>(wide[2 * pair]);
      const auto high = static_cast<float>(wide[second]);
      const auto keep = [&](auto raw) {
        stored[2 * pair].bits = raw.x;
        stored[second].bits = raw.y;
      };
      if constexpr (std::is_same_v<S, Half>) {
        keep(static_cast<__half2_raw>(__floats2half2_rn(low, high)));
      } else {
        keep(static_cast<__nv_bfloat162_raw>(__floats2bfloat162_rn(low, high)));
      }
    });
    return stored;
  } else {
    return pack_of<N>([&](int lane) { return static_cast<S>(wide[lane]); });
  }
}

/// The values that storing as `S` and reading back would give.
template <class S, class T, int N>
__device__ Pack<T, N> rounded(const Pack<T, N>& wide) {
  return widened<T>(narrowed<S>(wide));
}

/// `first` must be a multiple of N values from the start of a tensor, here and below.
template <int N, class S>
__device__ Pack<S, N> load_stored(const S* first) {
  return *reinterpret_cast<const Pack<S, N>*>(first);
}

template <int N, class S>
__device__ Pack<Wide<S>, N> load(const S* first) {
  return widened<Wide<S>>(load_stored<N>(first));
}

template <class S, class T, int N>
__device__ void store(S* first, const Pack<T, N>& wide) {
  *reinterpret_cast<Pack<S, N>*>(first) = narrowed<S>(wide);
}

/// Calls `visit` with a typed pointer to floating-point values.
template <class Visit>
__device__ auto with_pointer(Values values, const Visit& visit) {
  if (values.type == DType::F32) return visit(static_cast<float*>(values.data));
  if (values.type == DType::F16) return visit(static_cast<Half*>(values.data));
  if (values.type == DType::BF16) return visit(static_cast<BFloat16*>(values.data));
  return visit(static_cast<double*>(values.data));
}

template <class T, int N>
__device__ Pack<T, N> load(Values values, Index first) {
  return with_pointer(values, [&](auto* data) { return widened<T>(load_stored<N>(data + first)); });
}

/// Returns the values as they now stand in memory.
template <class T, int N>
__device__ Pack<T, N> store(Values values, Index first, const Pack<T, N>& wide) {
  return with_pointer(values, [&]<class S>(S* data) {
    store(data + first, wide);
    return rounded<S>(wide);
  });
}

template <class T>
__device__ T load_one(Values values, Index index) {
  return load<T, 1>(values, index)[0];
}

template <class T>
__device__ void store_one(Values values, Index index, T value) {
  store(values, index, Pack<T, 1>{value});
}

/// Shares `range` among `threads`: `visit(first, Width<N>)`, and `Width<1>` for the values left.
template <int N, class Visit>
__device__ void for_each_pack(Range range, Index thread, Index threads, const Visit& visit) {
  const Index whole_end = range.end - range.size() % N;
  for (Index first = range.begin + thread * N; first < whole_end; first += threads * N) {
    visit(first, Width<N>{});
  }
  if (whole_end + thread < range.end) visit(whole_end + thread, Width<1>{});
}

/// On the host: calls `visit` with a `std::type_identity` of a floating-point storage type.
template <class Visit>
void with_floating(DType type, const Visit& visit) {
  with_storage(type, [&]<class S>(std::type_identity<S> stored) {
    if constexpr (std::is_integral_v<S>) {
      throw std::logic_error("This op takes floating-point tensors.");
    } else {
      visit(stored);
    }
  });
}

/// The same, with the type that arithmetic on `type` is done in.
template <class Visit>
void with_wide(DType type, const Visit& visit) {
  if (type == DType::F64) {
    visit(std::type_identity<double>{});
  } else {
    visit(std::type_identity<float>{});
  }
}

}  // namespace mantissa::cuda
