// Tables as spreadsheets save them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

struct CsvRow {
  Index line = 0;  ///< From 1.
  std::vector<std::string> cells;
};

/// The cells are separated by commas, semicolons or tabs: whichever the header has most of.
class CsvTable {
 public:
  /// Blank rows are left out, and the space around a cell. Throws `InputError`, with a clause.
  explicit CsvTable(std::string_view text);

  const std::vector<std::string>& header() const { return header_; }
  /// Each is as long as the header.
  const std::vector<CsvRow>& rows() const { return rows_; }
  /// By its name, in any case.
  std::optional<std::size_t> column(std::string_view name) const;
  /// A decimal comma is taken too, where it does not separate cells.
  std::optional<double> number(std::string cell) const;
  /// A row with this table's separator, and no line break.
  std::string line_of(const std::vector<std::string>& cells) const;

 private:
  char separator_ = ',';
  std::vector<std::string> header_;
  std::vector<CsvRow> rows_;
};

/// Quoted where it must be, and never taken for a formula by a spreadsheet.
std::string csv_text_cell(std::string text);

}  // namespace mantissa
