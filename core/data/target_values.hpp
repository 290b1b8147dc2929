// The target column of a table or a labels file, as classes or as numbers.
#pragma once

#include <unordered_map>

#include "core/data/classes.hpp"
#include "core/data/column_profile.hpp"

namespace mantissa {

struct Targets {
  std::vector<std::string> classes;  ///< Sorted, by value if they are numbers.
  Labels labels;                     ///< All zero for a regression.
  std::vector<double> numbers;       ///< Empty for classes.
  /// Whether they are numbers that `--task` could have had taken the other way.
  bool is_guessed = false;

  /// `3 classes (a, b, c)` or `a number`
  std::string text() const;
  /// A sentence on `--task` after a space, if the task was guessed.
  std::string advice() const;
};

/// Gathers them a cell at a time. All here throw `InputError`, with a clause.
class TargetReader {
 public:
  /// Whole numbers with more values than `max_counted_classes` are taken for a quantity.
  TargetReader(const ColumnProfile& profile, TargetKind kind, std::size_t max_counted_classes,
               Index rows);

  void add(const std::string& cell);
  Targets finish() &&;

 private:
  Targets from_numbers();
  Targets from_texts();
  [[noreturn]] void reject_as_classes(std::size_t count) const;

  const ColumnProfile& profile_;
  TargetKind kind_;
  std::size_t max_counted_classes_;
  bool are_numbers_;
  std::vector<double> numbers_;
  std::unordered_map<std::string, std::int32_t> first_seen_;
  Labels labels_;  ///< In the order in which the classes were first seen.
};

}  // namespace mantissa
