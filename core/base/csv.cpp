#include "core/base/csv.hpp"

#include <fmt/core.h>

#include <map>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// How a separator splits the first rows.
struct Splitting {
  Splitting(std::string_view text, char by) : separator(by) {
    constexpr Index sampled_rows = 50;
    std::map<std::size_t, Index> rows_by_width;
    Index rows = 0;
    try {
      for (CsvReader reader(text, by); !reader.is_done() && rows < sampled_rows;) {
        const std::size_t cells = reader.next().cells.size();
        if (cells > 0) ++rows;
        if (cells > 1) ++rows_by_width[cells];
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the real reading names it
    }
    Index most = 0;
    Index split_rows = 0;
    for (const auto& [cells, count] : rows_by_width) {
      split_rows += count;
      if (count >= most) std::tie(default_width, most) = std::pair(cells, count);
    }
    share = static_cast<double>(split_rows) / static_cast<double>(std::max<Index>(1, rows));
  }

  char separator;
  std::size_t default_width = 1;
  double share = 0;  ///< Of the rows, that it splits at all.
};

/// Commas may be decimal ones, so they come last, unless they split every row and the others do
/// not.
Splitting splitting_of(std::string_view text) {
  const Splitting commas(text, ',');
  const Splitting tabs(text, '\t');
  const Splitting semicolons(text, ';');
  const Splitting& other = semicolons.share > tabs.share ? semicolons : tabs;
  return other.share >= (commas.share == 1 ? 1 : 0.5) ? other : commas;
}

}  // namespace

CsvReader::CsvReader(std::string_view text) : CsvReader(text, splitting_of(text).separator) {
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
}

CsvRow CsvReader::next() {
  CsvRow row{line_, {cell()}};
  while (take(separator_)) {
    if (row.cells.size() >= CsvTable::max_columns)
      throw InputError(fmt::format("row {} has over {} columns", row.line, CsvTable::max_columns));
    row.cells.push_back(cell());
  }
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  take('\r');
  take('\n');
  ++line_;
  return row;
}

bool CsvReader::take(char wanted) {
  const bool found = rest_.starts_with(wanted);
  if (found) rest_.remove_prefix(1);
  return found;
}

std::string CsvReader::cell() {
  rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ')));
  std::string text;
  // Two quotes in a row stand for one.
  for (bool is_first = true; take('"'); is_first = false) {
    const std::size_t close = rest_.find('"');
    if (close == std::string_view::npos)
      throw InputError(fmt::format("row {} has a quote that is never closed", line_));
    text.append(is_first ? "" : "\"").append(rest_.substr(0, close));
    rest_.remove_prefix(close + 1);
  }
  line_ += std::count(text.begin(), text.end(), '\n');
  const auto ends_cell = [&](char each) {
    return each == separator_ || each == '\r' || each == '\n';
  };
  const std::string_view plain(rest_.begin(), std::find_if(rest_.begin(), rest_.end(), ends_cell));
  rest_.remove_prefix(plain.size());
  text.append(trimmed(plain));
  return text;
}

std::optional<double> csv_number(std::string cell, char separator) {
  if (separator != ',') std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_double(cell);
}

CsvTable::CsvTable(std::string_view text) {
  const std::string utf8 = as_utf8(text);
  if (utf8.find('\0') != std::string::npos) throw InputError("it is not text. Save it as CSV");
  const Splitting splitting = splitting_of(utf8);
  separator_ = splitting.separator;
  // Cells take many times their text's room, so they are counted before any is made.
  const auto ends = std::count_if(utf8.begin(), utf8.end(),
                                  [&](char each) { return each == separator_ || each == '\n'; });
  if (static_cast<std::size_t>(ends) > max_cells)
    throw InputError(fmt::format("it has over {} cells", max_cells));
  for (CsvReader reader(utf8, separator_); !reader.is_done();) {
    CsvRow row = reader.next();
    if (row.cells.empty()) continue;
    if (header_.empty()) {
      // A title is narrower than the table.
      if (row.cells.size() >= splitting.default_width) header_ = std::move(row.cells);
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

void CsvTable::take_header_as_row() {
  rows_.insert(rows_.begin(), {header_line_, header_});
  for (std::size_t column = 0; column < header_.size(); ++column)
    header_[column] = std::to_string(column + 1);
}

std::string CsvTable::place_of(const CsvRow& row, std::size_t column) const {
  return fmt::format("row {}, column \"{}\"", row.line, header_[column]);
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
  for (const std::string& cell : cells) written.push_back(csv_text_cell(cell));
  return join(written, std::string{separator_});
}

std::string csv_text_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace mantissa
