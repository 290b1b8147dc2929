// The JSON keys of what was understood of the data.
#pragma once

#include "core/data/data_summary.hpp"
#include "core/runs/json_key_types.hpp"

namespace mantissa::json {

void fields(Is<DataSummary> auto& data, const auto& visit) {
  visit("classes", data.classes);
  visit("train_examples", Added(data.train_examples));
  visit("test_examples", Added(data.test_examples));
  visit("split", Added(data.split));
  visit("target", Added(data.target));
  visit("target_variance", Added(data.target_variance));
  visit("columns", Added(data.columns));
  visit("left_out", Added(data.left_out));
  visit("normalization", Added(data.normalization));
  visit("fingerprint", data.fingerprint);
}

}  // namespace mantissa::json
