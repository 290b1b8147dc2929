// The work that an op cannot avoid, from which its least possible time follows.
#pragma once

#include "core/backend/program.hpp"

namespace mantissa {

struct OpCost {
  std::string family;  ///< A convolution's ends in `_output`, `_input` or `_filter`: its result.
  double flops = 0;    ///< Of matmuls and convolutions only. A multiply-add counts as two.
  double bytes = 0;    ///< Of each tensor that it reads or writes, once.
};

OpCost cost_of(const Program& program, const Op& op);

}  // namespace mantissa
