// Where a table's data begins, and what its columns are called.
#pragma once

#include <optional>

#include "core/base/csv_splitting.hpp"
#include "core/data/dataset.hpp"

namespace mantissa {

struct TableHeader {
  /// For each cell of a row. Without a header they are 1, 2, 3.
  std::vector<std::string> names;
  bool is_there = true;
  bool has_row_names = false;  ///< In the first cell, which R's header has no name for.
  Index first_line = 1;        ///< Of the data.
  std::vector<std::string> notes;

  /// The column of that name, or else of that name in another case, or else of that number from 1.
  /// Throws `InputError`, with a clause, if there is none or there are several.
  std::size_t column(const std::string& wanted) const;
  /// The one that `wanted` names, or if that is empty, one with a name such as "label".
  std::optional<std::size_t> target_column(const std::string& wanted) const;
};

/// From the first rows of UTF-8 text. Throws `InputError`, with a clause.
TableHeader find_header(std::string_view text, const CsvSplitting& splitting,
                        const DataRequest& request);

}  // namespace mantissa
