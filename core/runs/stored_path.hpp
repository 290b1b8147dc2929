// Paths in JSON files. JSON must be UTF-8, but a path need not be.
#pragma once

#include <string>

#include "core/runs/settings.hpp"

namespace mantissa {

/// A path that is not UTF-8 becomes a URL, as in `file:/caf%E9`. Any other stays as it is.
std::string stored_path(const std::string& path);
std::string path_from_stored(const std::string& stored);

/// Applies one of those two to each setting that is text.
Settings with_paths(Settings settings, std::string (*convert)(const std::string&));

}  // namespace mantissa
