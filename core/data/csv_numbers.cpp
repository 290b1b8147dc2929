#include "core/data/csv_numbers.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

bool is_missing(const std::string& cell) {
  static const std::set<std::string> words{"", "na", "n/a", "#n/a", "nan", "null", "?", "-"};
  return cell.size() < 5 && words.contains(lower_case(cell));
}

std::optional<double> number_in(std::string cell) {
  constexpr std::string_view minus = "−";
  if (cell.starts_with(minus)) cell.replace(0, minus.size(), 1, '-');
  std::replace(cell.begin(), cell.end(), ',', '.');
  const std::optional<double> value = parse_double(cell);
  // Its square must be finite too.
  return value && std::abs(*value) < 1e150 ? value : std::nullopt;
}

/// As 1,500 or $2 or 40% is: a reader would take it for a number, so it must not pass as a
/// category.
bool is_dressed_number(const std::string& cell) {
  const std::string_view marks = "0123456789.,+-−%$€£'’() \u00a0\u202f";
  return cell.find_first_not_of(marks) == std::string::npos &&
         cell.find_first_of("0123456789") != std::string::npos &&
         std::count(cell.begin(), cell.end(), '-') < 2;
}

}  // namespace

bool CsvNumbers::looks_like_one(std::string_view cell) {
  return number_in(std::string(cell)).has_value();
}

std::optional<std::vector<double>> CsvNumbers::column(std::size_t number) {
  std::vector<double> values;
  const CsvRow* first_other = nullptr;
  std::size_t numeric = 0;
  for (const CsvRow& row : table_.rows()) {
    const std::string& cell = row.cells[number];
    if (is_missing(cell))
      throw InputError(table_.place_of(row, number) +
                       " has no value. Fill it in, or delete the row or the column");
    const std::optional<double> value = number_in(cell);
    if (value) values.push_back(*value);
    if (value || is_dressed_number(cell)) ++numeric;
    if (!value && first_other == nullptr) first_other = &row;
  }
  if (first_other == nullptr) {
    for (const CsvRow& row : table_.rows()) note_marks(row, number);
    return values;
  }
  if (2 * numeric <= table_.rows().size()) return std::nullopt;
  throw InputError(fmt::format(
      "{} holds \"{}\" among numbers. Write a plain number, with no unit or thousands separator",
      table_.place_of(*first_other, number), first_other->cells[number]));
}

void CsvNumbers::note_marks(const CsvRow& row, std::size_t number) {
  const std::string& cell = row.cells[number];
  const std::size_t mark = cell.find_first_of(".,");
  if (mark == std::string::npos) return;
  std::string& first = cell[mark] == '.' ? with_point_ : with_comma_;
  if (first.empty()) first = fmt::format("\"{}\" in {}", cell, table_.place_of(row, number));
  if (cell[mark] == ',' && (cell.size() - mark != 4 || cell.starts_with('0')))
    all_commas_may_group_ = false;
}

void CsvNumbers::check_marks() const {
  if (with_comma_.empty()) return;
  if (!with_point_.empty()) {
    throw InputError(fmt::format(
        "{} has a comma, but {} has a point. Use one decimal mark, and no thousands separator",
        with_comma_, with_point_));
  }
  // Spreadsheets separate cells by semicolons where the comma is the decimal mark.
  if (!all_commas_may_group_ || table_.separator() == ';') return;
  throw InputError(
      fmt::format("{} may have a decimal comma or a thousands separator. Write it with a decimal "
                  "point, or with neither",
                  with_comma_));
}

}  // namespace mantissa
