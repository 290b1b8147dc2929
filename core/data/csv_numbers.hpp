// Reads a table's columns as numbers, without guessing where a guess could be wrong.
#pragma once

#include "core/base/csv.hpp"

namespace mantissa {

class CsvNumbers {
 public:
  explicit CsvNumbers(const CsvTable& table) : table_(table) {}

  /// Nothing if the column is text. Throws `InputError`, with the row and the column, for a cell
  /// that is missing, or that is no number among numbers.
  std::optional<std::vector<double>> column(std::size_t number);

  /// Throws if the columns so far leave it open what a comma or a point means.
  void check_marks() const;

  static bool looks_like_one(std::string_view cell);

 private:
  void note_marks(const CsvRow& row, std::size_t number);

  const CsvTable& table_;
  /// The first cell of each kind, and its place.
  std::string with_point_, with_comma_;
  bool all_commas_may_group_ = true;
};

}  // namespace mantissa
