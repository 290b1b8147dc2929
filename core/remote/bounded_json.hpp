// Parses JSON from another machine in bounded time and memory.
#pragma once

#include "core/base/json.hpp"

namespace mantissa::remote {

/// An object. Throws `InputError`, with a clause.
json::Json parse_bounded(std::string_view text);

}  // namespace mantissa::remote
