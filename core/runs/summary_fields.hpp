// A run's summary as a JSON object, for the files that embed it.
#pragma once

#include "core/base/json.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

json::Json summary_of(const RunRecord& run);

}  // namespace mantissa
