// A table's text, read a row at a time as often as needed, so that its cells take no memory.
#pragma once

#include <filesystem>
#include <functional>

#include "core/base/csv.hpp"
#include "core/data/table_header.hpp"
#include "core/data/table_schema.hpp"

namespace mantissa {

/// All here throw `InputError` with a clause, which `reject_csv` makes a message of.
class TableText {
 public:
  TableText(const std::filesystem::path& file, const DataRequest& request);

  const TableHeader& header() const { return header_; }
  /// Its encoding, separator and quotes, and its columns' names. The quotes are known once the rows
  /// have been read.
  TableSchema schema() const;

  /// Each has a cell for every column. The number counts the rows of data from 0.
  void for_each_row(const Indexing& indexing,
                    const std::function<void(const CsvRow&, Index number)>& visit);

 private:
  void check_width(const CsvRow& row) const;

  std::string encoding_;
  std::string text_;
  CsvSplitting splitting_;
  TableHeader header_;
  bool has_single_quotes_ = false;
};

[[noreturn]] void reject_csv(const std::filesystem::path& file, const std::exception& fault);

}  // namespace mantissa
