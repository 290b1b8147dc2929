#include "core/base/csv.hpp"

#include <fmt/core.h>

#include "core/base/csv_splitting.hpp"
#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

std::string in_double_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

CsvReader::CsvReader(std::string_view text) : CsvReader(text, splitting_of(text).separator) {
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
}

CsvRow CsvReader::next() {
  CsvRow row;
  read(row);
  return row;
}

void CsvReader::read(CsvRow& row) {
  row.line = line_;
  row.cells.clear();
  read_cell(row.cells.emplace_back());
  while (take_separator()) {
    if (row.cells.size() >= CsvTable::max_columns)
      throw InputError(fmt::format("row {} has over {} columns", row.line, CsvTable::max_columns));
    read_cell(row.cells.emplace_back());
  }
  row.width = row.cells.size();
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  take('\r');
  take('\n');
  ++line_;
}

bool CsvReader::take(char wanted) {
  const bool found = rest_.starts_with(wanted);
  if (found) rest_.remove_prefix(1);
  return found;
}

bool CsvReader::take_separator() {
  if (separator_ != ' ') return take(separator_);
  skip_blanks();
  return !rest_.empty() && !ends_cell(rest_.front());
}

void CsvReader::skip_blanks() {
  while (rest_.starts_with(' ') || (separator_ == ' ' && rest_.starts_with('\t')))
    rest_.remove_prefix(1);
}

bool CsvReader::ends_cell(char letter) const {
  return letter == separator_ || letter == '\r' || letter == '\n' ||
         (separator_ == ' ' && letter == '\t');
}

// An apostrophe may also begin a word, as in '90s, so the next one must end the cell.
bool CsvReader::is_single_quoted() const {
  if (!rest_.starts_with('\'')) return false;
  std::size_t close = rest_.find_first_of("'\r\n", 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("''"))
    close = rest_.find_first_of("'\r\n", close + 2);
  if (close == std::string_view::npos || rest_[close] != '\'') return false;
  const std::size_t next = separator_ == ' ' ? close + 1 : rest_.find_first_not_of(' ', close + 1);
  return next >= rest_.size() || ends_cell(rest_[next]);
}

void CsvReader::read_cell(std::string& text) {
  skip_blanks();
  const char quote = is_single_quoted() ? '\'' : '"';
  if (quote == '\'') has_met_single_quotes_ = true;
  // Two quotes in a row stand for one.
  bool is_quoted = false;
  for (; take(quote); is_quoted = true) {
    const std::size_t close = rest_.find(quote);
    if (close == std::string_view::npos)
      throw InputError(fmt::format("row {} has a quote that is never closed", line_));
    text.append(is_quoted ? 1 : 0, quote).append(rest_.substr(0, close));
    rest_.remove_prefix(close + 1);
  }
  if (is_quoted) line_ += std::count(text.begin(), text.end(), '\n');
  std::size_t length = 0;
  bool has_quote = false;
  for (; length < rest_.size() && !ends_cell(rest_[length]); ++length)
    has_quote = has_quote || rest_[length] == '"';
  const std::string_view plain = trimmed(rest_.substr(0, length));
  rest_.remove_prefix(length);
  if (has_quote || (is_quoted && !plain.empty())) ++stray_quotes_;
  text.append(plain);
}

std::string cell_place(Index line, std::string_view column) {
  return fmt::format("row {}, column \"{}\"", line, column);
}

std::optional<double> csv_number(std::string cell, char separator) {
  if (separator != ',') std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_double(cell);
}

CsvTable::CsvTable(std::string_view text) {
  const std::string utf8 = as_utf8(text);
  const CsvSplitting splitting = checked_splitting(utf8);
  separator_ = splitting.separator;
  for (CsvReader reader(utf8, separator_); !reader.is_done();) {
    CsvRow row = reader.next();
    if (row.cells.empty()) continue;
    if (header_.empty()) {
      // A title is narrower than the table.
      if (row.cells.size() >= splitting.width) header_ = std::move(row.cells);
      header_line_ = row.line;
      continue;
    }
    if (row.cells.size() > header_.size()) {
      throw InputError(fmt::format("row {} has {} cells, and the header in row {} has {}", row.line,
                                   row.cells.size(), header_line_, header_.size()));
    }
    if (rows_.size() * header_.size() > max_cells)
      throw InputError(fmt::format("it has over {} cells", max_cells));
    row.cells.resize(header_.size());
    rows_.push_back(std::move(row));
  }
}

std::optional<std::size_t> CsvTable::column(std::string_view name) const {
  for (std::size_t place = 0; place < header_.size(); ++place) {
    if (lower_case(header_[place]) == lower_case(name)) return place;
  }
  return std::nullopt;
}

std::optional<double> CsvTable::number(std::string cell) const {
  return csv_number(std::move(cell), separator_);
}

std::string CsvTable::line_of(const std::vector<std::string>& cells) const {
  std::vector<std::string> written;
  written.reserve(cells.size());
  for (const std::string& cell : cells) {
    std::string& text = written.emplace_back(csv_text_cell(cell));
    const bool would_split =
        text.find(separator_) != std::string::npos || (text.empty() && separator_ == ' ');
    if (would_split && !text.starts_with('"')) text = in_double_quotes(text);
  }
  return join(written, std::string{separator_});
}

std::string csv_text_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  return text.find_first_of(",;\t\"\r\n") == std::string::npos ? text : in_double_quotes(text);
}

}  // namespace mantissa
