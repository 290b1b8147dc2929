#include "core/data/column_profile.hpp"

#include <fmt/core.h>

namespace mantissa {
namespace {

/// So many different words among numbers are no slips of the pen.
constexpr std::size_t many_words = 6;

}  // namespace

void ColumnProfile::add(const std::string& cell, Index line, Index row) {
  ++cells_;
  if (const std::optional<double> number = number_in(cell)) {
    const double count = *number - static_cast<double>(row);
    if (numbers_++ == 0) first_count_ = count;
    counts_rows_ = counts_rows_ && count == first_count_;
    marks_.note(cell, line, name_);
  } else if (is_missing(cell)) {
    if (missing_++ == 0) missing_line_ = line;
    return;
  } else {
    add_text(cell, line);
  }
  if (values_.size() <= max_categories) values_.insert(cell);
}

void ColumnProfile::add_text(const std::string& cell, Index line) {
  const CellText kind = text_kind_of(cell);
  if (kind == CellText::Dash) {
    if (dashes_++ == 0) dash_line_ = line;
    return;
  }
  ++(kind == CellText::Dressed ? dressed_ : kind == CellText::WithUnit ? with_units_ : words_);
  if (kind == CellText::Word && some_words_.size() < many_words) some_words_.insert(cell);
  if (kind == CellText::WithUnit && some_units_.size() < many_words)
    some_units_.emplace(unit_of(cell));
  if (text_line_ > 0) return;
  text_line_ = line;
  first_text_ = cell;
}

ColumnProfile::Content ColumnProfile::content() const {
  const Index present = cells_ - missing_;
  if (present == 0) return Content::Nothing;
  const bool has_few_values = values_.size() <= 20;
  const bool is_mostly_numbers = 2 * (numbers_ + dressed_) > present;
  if (numbers_ + dashes_ == present && (is_mostly_numbers || !has_few_values))
    return Content::Numbers;
  if (!is_mostly_numbers) return Content::Text;
  // Levels such as 2, 3, 4 and "5more", and identifiers of which some have letters.
  const Index others = words_ + with_units_;
  const bool are_levels = has_few_values && 2 * std::ssize(values_) <= present && dressed_ == 0 &&
                          others >= 3 && 20 * others >= present;
  const bool are_identifiers = some_words_.size() == many_words && 10 * words_ >= present;
  return are_levels || are_identifiers ? Content::Text : Content::Mixed;
}

Index ColumnProfile::missing() const {
  return missing_ + (content() == Content::Numbers ? dashes_ : 0);
}

std::string ColumnProfile::first_missing() const {
  return cell_place(missing_ > 0 ? missing_line_ : dash_line_, name_);
}

std::string ColumnProfile::first_text() const {
  if (text_line_ == 0) return cell_place(dash_line_, name_) + " holds text";
  return fmt::format("{} holds \"{}\"", cell_place(text_line_, name_), first_text_);
}

}  // namespace mantissa
