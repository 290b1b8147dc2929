// What was understood of a data set. It is shown, and saved with each run.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

struct DataInfo;

struct DataSummary {
  std::vector<std::string> classes;  ///< In the order of their labels.
  /// It changes when the examples do, and not when files are only touched. Empty in older runs.
  std::string fingerprint;
  Index train_examples = 0;
  Index test_examples = 0;
  std::string split;   ///< Where the test examples come from, as a sentence.
  std::string target;  ///< The name of its column, if it has one.
  /// Of a regression's training targets, as the model gets them: the error of guessing the mean.
  double target_variance = std::numeric_limits<double>::quiet_NaN();
  std::vector<std::string> columns;   ///< Those of a table that are features.
  std::vector<std::string> left_out;  ///< Its others, but for the target.
  std::string normalization;          ///< As a sentence.
};

DataSummary summary_of(const DataInfo& info);

/// Its size, classes, splits and normalisation, in a few sentences.
std::string overview_of(const DataInfo& info);

}  // namespace mantissa
