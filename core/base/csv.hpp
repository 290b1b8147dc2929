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
  std::size_t width = 0;  ///< With any empty cells at its end.
};

/// Splits UTF-8 text a row at a time, so that a long file takes no memory for its cells.
class CsvReader {
 public:
  /// With the separator that `CsvTable` would choose.
  explicit CsvReader(std::string_view text);
  /// A space stands for any run of spaces and tabs.
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool is_done() const { return rest_.empty(); }
  /// Without any empty cells at its end. Throws `InputError`, with a clause.
  CsvRow next();
  /// The same, into a row whose memory is used again.
  void read(CsvRow& row);

  /// The cells so far that had a quote, but were not enclosed in it.
  Index stray_quotes() const { return stray_quotes_; }
  bool has_met_single_quotes() const { return has_met_single_quotes_; }

 private:
  bool take(char wanted);
  bool take_separator();
  void skip_blanks();
  bool ends_cell(char letter) const;
  bool is_single_quoted() const;
  void read_cell(std::string& text);

  std::string_view rest_;
  char separator_;
  Index line_ = 1;
  Index stray_quotes_ = 0;
  bool has_met_single_quotes_ = false;
};

/// `row 7, column "age"`
std::string cell_place(Index line, std::string_view column);

/// A decimal comma is taken too, where commas do not separate the cells.
std::optional<double> csv_number(std::string cell, char separator);

/// A whole table as text, for small files. `splitting_of` chooses its separator.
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
  std::string place_of(const CsvRow& row, std::size_t column) const {
    return cell_place(row.line, header_[column]);
  }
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
