// What was understood of a data set. It is shown, and saved with each run.
#pragma once

#include <string>
#include <vector>

namespace mantissa {

struct DataSummary {
  std::vector<std::string> classes;  ///< In the order of their labels.
  /// It changes when the examples do, and not when files are only touched. Empty in older runs.
  std::string fingerprint;
};

}  // namespace mantissa
