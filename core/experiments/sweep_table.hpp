// A sweep's results, with one setting across and all the others down.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text_table.hpp"
#include "core/experiments/sweep.hpp"
#include "core/planner/gpus.hpp"
#include "core/runs/spread.hpp"

namespace mantissa {

enum class Measure : std::uint8_t { Quality, Loss, Speed, Memory, Time, EstimatedSpeed };

class SweepTable {
 public:
  struct Point {
    Seeds seeds;
    std::string skip_reason;
  };

  struct Row {
    std::string label;
    Recipe recipe;
    std::vector<Point> points;  ///< One for each column.
    bool emulated = false;
  };

  /// The runs must outlive it. If `across` does not vary, the first of `axes_of` is taken.
  SweepTable(const Sweep& sweep, std::span<const RunRecord> runs, std::optional<Axis> across,
             std::optional<GpuSpec> gpu);

  Axis across() const { return across_; }
  const std::vector<std::string>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }

  /// Of the runs that have finished.
  Spread metric(const Point& point, Measure measure) const;
  /// The metric with its spread, or why there is none.
  std::string text(const Point& point, Measure measure) const;
  /// With its unit.
  std::string title(Measure measure) const;
  static std::string_view kind(const Row& row, Measure measure);
  bool is_more_better(Measure measure) const;

  TextTable as_text(Measure measure) const;

 private:
  Axis across_;
  std::optional<GpuSpec> gpu_;
  Task task_ = Task::Classification;
  std::vector<std::string> columns_;
  std::vector<Row> rows_;
};

/// Those that vary, but for the seed; the precision comes last, and always.
std::vector<Axis> axes_of(const Sweep& sweep);
std::string_view title_of(Axis axis);

/// Each skip reason once, after the first cell that has it.
std::vector<std::string> skip_reason_notes(const Sweep& sweep);

}  // namespace mantissa
