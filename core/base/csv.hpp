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

/// Splits UTF-8 text a row at a time, so that a long file takes no memory for its cells.
class CsvReader {
 public:
  /// With the separator that `CsvTable` would choose.
  explicit CsvReader(std::string_view text);
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool is_done() const { return rest_.empty(); }
  /// Without any empty cells at its end. Throws `InputError`, with a clause.
  CsvRow next();

 private:
  bool take(char wanted);
  std::string cell();

  std::string_view rest_;
  char separator_;
  Index line_ = 1;
};

/// A decimal comma is taken too, where commas do not separate the cells.
std::optional<double> csv_number(std::string cell, char separator);

/// The cells are separated by tabs, semicolons or commas: the first that splits most rows alike.
class CsvTable {
 public:
  static constexpr std::size_t max_columns = 100'000;
  static constexpr std::size_t max_cells = 100'000'000;

  /// Blank rows, titles above the header and the space around a cell are left out.
  /// Throws `InputError`, with a clause.
  explicit CsvTable(std::string_view text);

  const std::vector<std::string>& header() const { return header_; }
  /// Each is as long as the header.
  const std::vector<CsvRow>& rows() const { return rows_; }
  /// For a table that has none. Its columns are then named 1, 2, 3.
  void take_header_as_row();
  /// `row 7, column "age"`
  std::string place_of(const CsvRow& row, std::size_t column) const;
  char separator() const { return separator_; }
  /// By its name, in any case.
  std::optional<std::size_t> column(std::string_view name) const;
  std::optional<double> number(std::string cell) const;
  /// A row with this table's separator, and no line break.
  std::string line_of(const std::vector<std::string>& cells) const;

 private:
  char separator_ = ',';
  Index header_line_ = 1;
  std::vector<std::string> header_;
  std::vector<CsvRow> rows_;
};

/// Quoted where it must be, and never taken for a formula by a spreadsheet.
std::string csv_text_cell(std::string text);

}  // namespace mantissa
