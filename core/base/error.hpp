// The error for what a user can put right.
#pragma once

#include <stdexcept>

namespace mantissa {

/// Bad options or input. The message names the thing, the cause and the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace mantissa
