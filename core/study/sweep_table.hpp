// A sweep's results, with one setting across and all the others down.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/spread.hpp"
#include "core/base/text_table.hpp"
#include "core/estimate/cards.hpp"
#include "core/run/sweep.hpp"

namespace mantissa {

enum class Measure : std::uint8_t { Quality, Loss, Speed, Memory, Time, EstimatedSpeed };

class SweepTable {
 public:
  struct Point {
    Seeds seeds;
    std::string obstacle;
  };

  struct Row {
    std::string label;
    Recipe recipe;
    std::vector<Point> points;  ///< One for each column.
    bool emulated = false;
  };

  /// The runs must outlive it. If `across` does not vary, the first of `axes_of` is taken.
  SweepTable(const Sweep& sweep, std::span<const RunRecord> runs, std::optional<Axis> across,
             std::optional<CardSpec> card);

  Axis across() const { return across_; }
  const std::vector<std::string>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }

  /// Of the runs that have finished.
  Spread figure(const Point& point, Measure measure) const;
  /// The figure with its spread, or why there is none.
  std::string text(const Point& point, Measure measure) const;
  /// With its unit.
  std::string title(Measure measure) const;
  static std::string_view kind(const Row& row, Measure measure);
  bool is_more_better(Measure measure) const;

  TextTable as_text(Measure measure) const;

 private:
  Axis across_;
  std::optional<CardSpec> card_;
  Task task_ = Task::Classification;
  std::vector<std::string> columns_;
  std::vector<Row> rows_;
};

/// Those that vary, but for the seed; the precision comes last, and always.
std::vector<Axis> axes_of(const Sweep& sweep);
std::string_view title_of(Axis axis);

/// Each obstacle once, after the first cell that has it.
std::vector<std::string> obstacle_notes(const Sweep& sweep);

}  // namespace mantissa
