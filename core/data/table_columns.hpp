// Decides what each column of a table is taken for, and which rows are kept.
#pragma once

#include "core/data/column_profile.hpp"
#include "core/data/table_text.hpp"

namespace mantissa {

/// All here throw `InputError`, with a clause.
class TableColumns {
 public:
  TableColumns(TableText& text, const DataRequest& request, const Indexing& indexing);

  /// With the columns' kinds and the features' categories. The target's kind is that of its cells.
  const TableSchema& schema() const { return schema_; }
  const ColumnProfile& target() const { return profiles_[schema_.target]; }
  Index rows() const { return rows_; }
  bool keeps(const CsvRow& row) const;
  /// On what was left out, filled and dropped.
  std::vector<std::string> notes() const;

 private:
  /// Why a column is left out.
  enum class Reason : std::uint8_t { None, Asked, Names, Units, Empty };

  /// A row with no value in this column is dropped.
  struct Required {
    std::size_t column = 0;
    bool is_number = false;

    bool is_missing_in(const CsvRow& row) const {
      return is_number ? !number_in(row.cells[column]) : is_missing(row.cells[column]);
    }
  };

  void profile(TableText& text, const Indexing& indexing);
  void choose_target_kind();
  void choose_feature_kind(std::size_t column);
  bool is_row_number(std::size_t column) const;
  bool require_more();
  void check_cells();
  std::vector<std::string> left_out_for(Reason reason) const;
  void note_gaps(std::vector<std::string>& notes) const;

  const DataRequest& request_;
  TableSchema schema_;
  std::vector<ColumnProfile> profiles_;
  std::vector<Reason> reasons_;
  std::vector<Required> required_;  ///< The target comes first.
  Index rows_ = 0, without_target_ = 0, incomplete_ = 0;
  std::string last_name_;  ///< The first cell of the last row that is kept.
  Index last_line_ = 0;
};

}  // namespace mantissa
