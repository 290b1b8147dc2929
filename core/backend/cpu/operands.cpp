#include "core/backend/cpu/operands.hpp"

namespace mantissa::cpu {
namespace {

/// `second` may be null, for zeros.
void interleave(const BFloat16* first, const BFloat16* second, Index count, Bf16Pair* pairs) {
  if (second == nullptr) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) pairs[i].bits = first[i].bits;
    return;
  }
#pragma omp simd
  for (Index i = 0; i < count; ++i)
    pairs[i].bits = first[i].bits | static_cast<std::uint32_t>(second[i].bits) << 16;
}

const BFloat16* bf16_at(View<float> view, Index element) {
  return reinterpret_cast<const BFloat16*>(view.data) + element;
}

}  // namespace

template <class E>
Block<E> StoredMatrix<E>::along(Range lines, Range within, E* staging) const {
  const Index first = lines.begin * stride_ + within.begin;
  // An odd part of even lines is one of a filter's taps, and must not take in the next.
  // A view may also begin in the middle of a pair.
  if (is_direct() && (within.begin | within.end) % values_per_term<E> == 0 &&
      reinterpret_cast<std::uintptr_t>(view_.data) % alignof(E) == 0)
    return {reinterpret_cast<const E*>(view_.data) + terms_in<E>(first), terms_in<E>(stride_)};

  const Index count = within.size();
  if constexpr (is_pair<E>) {
    E* next = staging;
    for (Index line = 0; line < lines.size(); ++line) {
      const BFloat16* values = bf16_at(view_, first + line * stride_);
      for (Index i = 0; i < count; i += 2) {
        const std::uint32_t second = i + 1 < count ? values[i + 1].bits : 0;
        *next++ = {values[i].bits | second << 16};
      }
    }
  } else if (packed_) {
    if constexpr (std::is_same_v<E, float>) packed_->load(lines, within, staging);
  } else {
    const Index run = count == stride_ ? lines.size() : 1;
    for (Index line = 0; line < lines.size(); line += run) {
      const Index begin = first + line * stride_;
      view_.load({begin, begin + run * count}, staging + line * count);
    }
    // TF32 lives in FP32 tensors, so its storage has not rounded it.
    const Index unrounded = format_ == Format::TF32 ? lines.size() * count : 0;
#pragma omp simd
    for (Index i = 0; i < unrounded; ++i)
      staging[i] = round_to_tf32(static_cast<float>(staging[i]));
  }
  return {staging, terms_in<E>(count)};
}

template <class E>
Block<E> StoredMatrix<E>::across(Range lines, Range within, E* staging) const {
  if constexpr (is_pair<E>) {
    for (Index line = lines.begin; line < lines.end; line += 2) {
      const BFloat16* values = bf16_at(view_, line * stride_ + within.begin);
      interleave(values, line + 1 < lines.end ? values + stride_ : nullptr, within.size(),
                 staging + (line - lines.begin) / 2 * within.size());
    }
    return {staging, within.size()};
  } else {
    return along(lines, within, staging);
  }
}

template <class E>
Block<E> StoredMatrix<E>::beside(Range lines, [[maybe_unused]] std::optional<Index> distance,
                                 Range within, E* staging) const {
  if constexpr (is_pair<E>) {
    const Index run = within.size() == stride_ ? lines.size() : 1;
    for (Index line = lines.begin; line < lines.end; line += run) {
      const BFloat16* values = bf16_at(view_, line * stride_ + within.begin);
      interleave(values, distance ? values + *distance * stride_ : nullptr, run * within.size(),
                 staging + (line - lines.begin) * within.size());
    }
    return {staging, within.size()};
  } else {
    return along(lines, within, staging);
  }
}

template class StoredMatrix<float>;
template class StoredMatrix<double>;
template class StoredMatrix<Bf16Pair>;

}  // namespace mantissa::cpu
