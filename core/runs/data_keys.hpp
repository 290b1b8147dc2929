// The JSON keys of what was understood of the data.
#pragma once

#include "core/data/data_summary.hpp"
#include "core/runs/json_key_types.hpp"

namespace mantissa::json {

void fields(Is<DataSummary> auto& data, const auto& visit) {
  visit("classes", data.classes);
  visit("fingerprint", data.fingerprint);
}

}  // namespace mantissa::json
