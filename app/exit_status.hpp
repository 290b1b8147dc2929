// How both programs end.
#pragma once

#include <functional>
#include <string_view>

namespace mantissa {

/// Runs a program's body. An exception goes to standard error and becomes the exit status: 2 for
/// bad input, 1 for anything else, such as output that could not be written.
int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept;

}  // namespace mantissa
