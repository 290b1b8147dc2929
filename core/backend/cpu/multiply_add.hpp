// One step of the inner kernel: a vector of terms times one term, added to a vector of sums.
#pragma once

#include <Eigen/Core>

#include <array>
#include <bit>
#include <cstring>

#include "core/backend/cpu/terms.hpp"

namespace mantissa::cpu {

template <class T>
using Packet = Eigen::internal::packet_traits<T>::type;

/// A pair travels in the bits of a float.
template <class E>
Packet<SumOf<E>> load_terms(const E* terms) {
  Packet<SumOf<E>> packet;
  std::memcpy(&packet, terms, sizeof packet);
  return packet;
}

template <class E>
Packet<SumOf<E>> repeat_term(E term) {
  return Eigen::internal::pset1<Packet<SumOf<E>>>(std::bit_cast<SumOf<E>>(term));
}

struct PlainMultiplyAdd {
  template <class P>
  static P apply(P a, P b, P sum) {
    return Eigen::internal::pmadd(a, b, sum);
  }
};

/// What VDPBF16PS computes, on any processor. It adds the second product and then the first, rounds
/// after each, and takes subnormal inputs and results as zero.
struct ModelledDotProduct {
  static Packet<float> apply(Packet<float> a, Packet<float> b, Packet<float> sum) {
    constexpr std::size_t lanes = sizeof sum / sizeof(float);
    const auto left = std::bit_cast<std::array<std::uint32_t, lanes>>(a);
    const auto right = std::bit_cast<std::array<std::uint32_t, lanes>>(b);
    auto sums = std::bit_cast<std::array<float, lanes>>(sum);
    add_products(left.data(), right.data(), sums.data(), lanes);
    return std::bit_cast<Packet<float>>(sums);
  }

 private:
  static float flushed(float value) {
    return std::abs(value) < std::numeric_limits<float>::min() ? value * 0 : value;
  }

  /// Doubles hold the product exactly, and are long enough that rounding twice changes no sum.
  [[gnu::noinline]] static void add_products(const std::uint32_t* a, const std::uint32_t* b,
                                             float* sums, std::size_t count) {
    for (const int shift : {0, 16}) {
      const auto half = [=](std::uint32_t pair) -> double {
        return flushed(std::bit_cast<float>(pair << shift & 0xffff'0000));
      };
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        sums[i] = flushed(static_cast<float>(half(a[i]) * half(b[i]) + flushed(sums[i])));
    }
  }
};

#ifdef __AVX512F__
/// In assembly, so that the module needs no flag that would let it use the extension elsewhere.
struct NativeDotProduct {
  static __m512 apply(__m512 a, __m512 b, __m512 sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
};
#else
using NativeDotProduct = ModelledDotProduct;  // Such a module never offers it.
#endif

}  // namespace mantissa::cpu
