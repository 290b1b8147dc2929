#include "core/data/csv_numbers.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/table_schema.hpp"

namespace mantissa {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// A range or a date, as 30-39, or a bound, as 3+, is not.
bool is_dressed_number(std::string_view cell) {
  const std::string_view marks = "0123456789.,+-−%$€£'’() \u00a0\u202f";
  const std::size_t first = cell.find_first_of(decimal_digits);
  if (first == std::string_view::npos || cell.find_first_not_of(marks) != std::string_view::npos)
    return false;
  const std::size_t sign = cell.find_first_of("+-", first);
  return sign == std::string_view::npos || (sign + 1 == cell.size() && cell.back() == '-');
}

bool has_unit(std::string_view cell) {
  const std::string_view unit = unit_of(cell);
  // A unit may end in a power, as m2 does.
  return !unit.empty() && is_dressed_number(cell.substr(0, cell.size() - unit.size())) &&
         unit.find_first_of(decimal_digits) >= unit.size() - 1;
}

}  // namespace

std::optional<double> number_in(std::string_view cell) {
  constexpr std::string_view minus = "−";
  std::optional<double> value = parse_double(cell);
  if (!value && (cell.starts_with(minus) || cell.find(',') != std::string_view::npos)) {
    std::string plain(cell);
    if (plain.starts_with(minus)) plain.replace(0, minus.size(), 1, '-');
    std::replace(plain.begin(), plain.end(), ',', '.');
    value = parse_double(plain);
  }
  // Its square must be finite too.
  return value && std::abs(*value) < 1e150 ? value : std::nullopt;
}

bool is_missing(std::string_view cell) {
  cell = trimmed(cell);
  if (cell.size() > 4 || (!cell.empty() && cell[0] >= '0' && cell[0] <= '9')) return false;
  return std::count(missing_words.begin(), missing_words.end(), lower_case(cell)) > 0;
}

CellText text_kind_of(std::string_view cell) {
  if (is_missing(cell)) return CellText::Missing;
  for (const std::string_view dash : {"-", "--", "–", "—", ".", "None", "none", "\\N"}) {
    if (cell == dash) return CellText::Dash;
  }
  if (is_dressed_number(cell)) return CellText::Dressed;
  return has_unit(cell) ? CellText::WithUnit : CellText::Word;
}

std::string_view unit_of(std::string_view cell) {
  return cell.substr(std::min(cell.size(), cell.find_first_not_of("0123456789.,+- ")));
}

void DecimalMarks::note(std::string_view number, Index line, std::string_view column) {
  const auto* mark = std::find_if(number.begin(), number.end(),
                                  [](char each) { return each == '.' || each == ','; });
  if (mark == number.end()) return;
  std::string& first = *mark == '.' ? with_point_ : with_comma_;
  if (first.empty()) first = fmt::format("\"{}\" in {}", number, cell_place(line, column));
  if (*mark == ',' && (number.end() - mark != 4 || number.starts_with('0')))
    all_commas_may_group_ = false;
}

void DecimalMarks::add(const DecimalMarks& others) {
  if (with_point_.empty()) with_point_ = others.with_point_;
  if (with_comma_.empty()) with_comma_ = others.with_comma_;
  all_commas_may_group_ = all_commas_may_group_ && others.all_commas_may_group_;
}

void DecimalMarks::check(char separator) const {
  if (with_comma_.empty()) return;
  if (!with_point_.empty()) {
    throw InputError(fmt::format(
        "{} has a comma, but {} has a point. Use one decimal mark, and no thousands separator",
        with_comma_, with_point_));
  }
  // Spreadsheets separate cells by semicolons where the comma is the decimal mark.
  if (!all_commas_may_group_ || separator == ';') return;
  throw InputError(
      fmt::format("{} may have a decimal comma or a thousands separator. Write it with a decimal "
                  "point, or with neither",
                  with_comma_));
}

}  // namespace mantissa
