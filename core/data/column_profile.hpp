// What a column of a table holds, and so what it is taken for.
#pragma once

#include <set>

#include "core/data/csv_numbers.hpp"

namespace mantissa {

class ColumnProfile {
 public:
  static constexpr std::size_t max_categories = 50;

  enum class Content : std::uint8_t {
    Nothing,
    Numbers,
    Text,
    Mixed  ///< Numbers, with something else that must not pass as a category.
  };

  explicit ColumnProfile(std::string name) : name_(std::move(name)) {}

  /// `row` counts from 0, and includes the rows that are dropped.
  void add(const std::string& cell, Index line, Index row);

  Content content() const;
  /// Whether it goes up by one in each row.
  bool counts_rows() const { return counts_rows_ && numbers_ >= 5 && numbers_ == cells_; }
  /// Most cells are like "2 kg". Names such as "1_cat" and "2_dog" have too many endings for that.
  bool has_units() const { return 2 * with_units_ > cells_ - missing_ && some_units_.size() <= 3; }
  /// The different cells that are not missing, up to one more than `max_categories`.
  const std::set<std::string>& values() const { return values_; }
  const DecimalMarks& marks() const { return marks_; }

  Index missing() const;
  /// `row 7, column "age"`
  std::string first_missing() const;
  /// `row 7, column "age" holds "old"`
  std::string first_text() const;

 private:
  void add_text(const std::string& cell, Index line);

  std::string name_;
  Index cells_ = 0, numbers_ = 0, missing_ = 0, dashes_ = 0, dressed_ = 0, with_units_ = 0;
  Index words_ = 0;
  Index missing_line_ = 0, dash_line_ = 0, text_line_ = 0;
  std::string first_text_;
  std::set<std::string> values_, some_words_, some_units_;
  DecimalMarks marks_;
  double first_count_ = 0;
  bool counts_rows_ = true;
};

}  // namespace mantissa
