// What separates a table's cells.
#pragma once

#include <string_view>

namespace mantissa {

struct CsvSplitting {
  char separator = ',';   ///< A space stands for any run of spaces and tabs.
  std::size_t width = 1;  ///< Of most of the first rows, without empty cells at their ends.
};

/// Tabs, semicolons, commas, bars or spaces, by how each splits the first rows of UTF-8 text.
CsvSplitting splitting_of(std::string_view text);

/// The same, but it throws `InputError`, with a clause, if that is no text or has too many cells.
CsvSplitting checked_splitting(std::string_view text);

}  // namespace mantissa
