// A format's values as the bits that would store them.
#pragma once

#include "core/numeric/format.hpp"

namespace mantissa {

/// The sign, the exponent and the mantissa.
int bit_count(Format format);

/// Of `value` rounded to the format.
std::uint64_t to_bits(Format format, double value);
double from_bits(Format format, std::uint64_t bits);

struct Neighbours {
  double below, above;  ///< NaN where the format has no finite value.
};

/// The format's values on either side of `value` once it is rounded.
Neighbours neighbours_of(Format format, double value);

}  // namespace mantissa
