#include "core/base/csv.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

char separator_of(std::string_view text) {
  text = trimmed(text);
  const std::string_view header = text.substr(0, text.find_first_of("\r\n"));
  return std::max({',', ';', '\t'}, [&](char a, char b) {
    return std::count(header.begin(), header.end(), a) <
           std::count(header.begin(), header.end(), b);
  });
}

class RowReader {
 public:
  RowReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool is_done() const { return rest_.empty(); }

  CsvRow next() {
    CsvRow row{line_, {cell()}};
    while (take(separator_)) row.cells.push_back(cell());
    take('\r');
    take('\n');
    ++line_;
    return row;
  }

 private:
  bool take(char wanted) {
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string cell() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ')));
    std::string text;
    // Two quotes in a row stand for one.
    for (bool is_first = true; take('"'); is_first = false) {
      const std::size_t close = rest_.find('"');
      if (close == std::string_view::npos)
        throw InputError(fmt::format("line {} has a quote that is never closed", line_));
      text.append(is_first ? "" : "\"").append(rest_.substr(0, close));
      rest_.remove_prefix(close + 1);
    }
    line_ += std::count(text.begin(), text.end(), '\n');
    const std::string_view plain =
        rest_.substr(0, rest_.find_first_of(std::string{separator_, '\r', '\n'}));
    rest_.remove_prefix(plain.size());
    return text.append(trimmed(plain));
  }

  std::string_view rest_;
  char separator_;
  Index line_ = 1;
};

}  // namespace

CsvTable::CsvTable(std::string_view text) {
  const std::string utf8 = as_utf8(text);
  separator_ = separator_of(utf8);
  for (RowReader reader(utf8, separator_); !reader.is_done();) {
    CsvRow row = reader.next();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (row.cells.empty()) continue;
    if (header_.empty()) {
      header_ = std::move(row.cells);
      continue;
    }
    if (row.cells.size() > header_.size()) {
      throw InputError(fmt::format("line {} has {} cells, and the header {}", row.line,
                                   row.cells.size(), header_.size()));
    }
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
  if (separator_ != ',') std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_double(cell);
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
