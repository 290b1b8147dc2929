// Reads a table's cells as numbers, without guessing where a guess could be wrong.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/csv.hpp"

namespace mantissa {

/// With a decimal point or a decimal comma. `DecimalMarks` says whether that was safe.
std::optional<double> number_in(std::string_view cell);

bool is_missing(std::string_view cell);

/// Why a cell is no number.
enum class CellText : std::uint8_t {
  Missing,
  Dash,      ///< As "-" or "None": missing among numbers, but a category among words.
  Dressed,   ///< As 1,500.5 or $2 or 40%. A reader would take it for a number.
  WithUnit,  ///< As "2 kg".
  Word
};

CellText text_kind_of(std::string_view cell);

/// What follows the digits that it starts with.
std::string_view unit_of(std::string_view cell);

/// The points and commas in a table's numbers.
class DecimalMarks {
 public:
  void note(std::string_view number, Index line, std::string_view column);
  void add(const DecimalMarks& others);

  /// Throws `InputError`, with a clause, if they leave it open what a comma or a point means.
  void check(char separator) const;
  char mark() const { return with_comma_.empty() ? '.' : ','; }

 private:
  /// The first cell of each kind, and its place.
  std::string with_point_, with_comma_;
  bool all_commas_may_group_ = true;
};

}  // namespace mantissa
