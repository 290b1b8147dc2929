// Text files from resources/, which are compiled into the programs.
#pragma once

#include <string_view>
#include <vector>

namespace mantissa {

/// `path` is relative to that folder.
std::string_view resource(std::string_view path);

/// The paths that begin so, in order.
std::vector<std::string_view> resources_in(std::string_view folder);

}  // namespace mantissa
