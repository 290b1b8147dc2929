// Text files from resources/, which are compiled into the programs.
#pragma once

#include <string_view>

namespace mantissa {

/// `path` is relative to that folder.
std::string_view resource(std::string_view path);

}  // namespace mantissa
