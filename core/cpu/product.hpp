// A whole matrix product, cut into tiles for the threads.
#pragma once

#include "core/cpu/tile_product.hpp"

namespace mantissa::cpu {

struct ProductSize {
  Index rows, columns, depth;
};

/// out = left right + bias, rounded once. `bias` is a row, or null.
template <class T>
void multiply(Context& context, ProductSize size, const Operand<T>& left, const Operand<T>& right,
              View<T> out, const T* bias = nullptr);

}  // namespace mantissa::cpu
