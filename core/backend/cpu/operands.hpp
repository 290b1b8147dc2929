// Stored values as a matmul takes them: widened and rounded to its format, or in BF16 pairs.
#pragma once

#include <optional>

#include "core/backend/cpu/context.hpp"
#include "core/backend/cpu/packed_view.hpp"
#include "core/backend/cpu/terms.hpp"

namespace mantissa::cpu {

/// Calls `use(std::type_identity<E>)` with the terms in which these two tensors are multiplied.
template <class T, class Use>
void with_terms(const Context& context, Format format, TensorId a, TensorId b, const Use& use) {
  if constexpr (std::is_same_v<T, float>) {
    if (context.bf16() != CpuBf16::Emulated && format == Format::BF16 &&
        context.tensor(a).type == DType::BF16 && context.tensor(b).type == DType::BF16)
      return use(std::type_identity<Bf16Pair>());
  }
  use(std::type_identity<T>());
}

/// Lines of terms, `stride` apart.
template <class E>
struct Block {
  const E* data;
  Index stride;

  const E* operator[](Index line) const { return data + line * stride; }
};

/// A row-major matrix. Each function gives a part of it in place if it can, and otherwise densely
/// in `staging`. They differ only in which two values make a pair.
template <class E>
class StoredMatrix {
 public:
  StoredMatrix(View<SumOf<E>> view, Index stride, Format format,
               const std::optional<Packing>& packing = {})
      : view_(view), stride_(stride), format_(format) {
    if (packing) packed_.emplace(*packing, view.data);
  }

  /// For sums along the lines: a value and the next.
  Block<E> along(Range lines, Range within, E* staging) const;
  /// For sums across them: a value and the one below it. Pairs of lines become one.
  Block<E> across(Range lines, Range within, E* staging) const;
  /// The same, but with the value `distance` lines below it, or with zero if that is absent.
  Block<E> beside(Range lines, std::optional<Index> distance, Range within, E* staging) const;

  /// Whether `along` needs no staging for whole lines.
  bool is_direct() const {
    return is_pair<E> ? stride_ % 2 == 0 : !packed_ && view_.is_direct() && format_ != Format::TF32;
  }

  /// Lines lie too far apart for the processor to foresee that they will be read.
  void prefetch(Range lines, Range within) const {
    if (packed_) return;
    const Index element = size_of(view_.type);
    for (Index line = lines.begin; line < lines.end; ++line) {
      for (Index at = within.begin * element; at < within.end * element; at += 64)
        __builtin_prefetch(view_.data + line * stride_ * element + at);
    }
  }

 private:
  View<SumOf<E>> view_;
  Index stride_;
  Format format_;
  std::optional<PackedView> packed_;
};

}  // namespace mantissa::cpu
