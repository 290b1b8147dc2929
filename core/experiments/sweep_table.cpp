#include "core/experiments/sweep_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/tuning.hpp"
#include "core/planner/speed_estimate.hpp"
#include "core/runs/run_comparison.hpp"

namespace mantissa {
namespace {

std::string value_on(const Cell& cell, Axis axis) {
  return axis == Axis::Recipe ? cell.recipe.title : cell.on(axis);
}

std::string label_of(const Cell& cell, const std::vector<Axis>& axes, Axis across) {
  std::vector<std::string> parts;
  if (across != Axis::Recipe) parts.push_back(cell.recipe.title);
  for (const Axis axis : axes) {
    if (axis == across || axis == Axis::Recipe) continue;
    const std::string_view key = axis_keys.at(static_cast<std::size_t>(axis));
    parts.push_back(axis <= Axis::LearningRate ? fmt::format("{} {}", key, cell.on(axis))
                                               : cell.on(axis));
  }
  return parts.empty() ? cell.settings.model : join(parts, ", ");
}

/// The mean has three digits. Both have the same decimals, and one more if the spread needs it.
std::string spread_text(const Spread& spread) {
  const auto decimals_for = [](double value, int digits) {
    return !std::isnormal(value)
               ? 0
               : std::max(0,
                          digits - 1 - static_cast<int>(std::floor(std::log10(std::abs(value)))));
  };
  const int decimals = decimals_for(spread.mean, 3);
  if (decimals > 6)
    return fmt::format("{:.3g}", spread.mean) +
           (spread.deviation > 0 ? fmt::format(" ± {:.2g}", spread.deviation) : "");
  if (!(spread.deviation > 0)) return fmt::format("{:.{}f}", spread.mean, decimals);
  return fmt::format("{0:.{2}f} ± {1:.{2}f}", spread.mean, spread.deviation,
                     std::clamp(decimals_for(spread.deviation, 1), decimals, decimals + 1));
}

}  // namespace

SweepTable::SweepTable(const Sweep& sweep, std::span<const RunRecord> runs,
                       std::optional<Axis> across, std::optional<GpuSpec> gpu)
    : gpu_(std::move(gpu)) {
  const std::vector<Axis> axes = axes_of(sweep);
  across_ = across && std::count(axes.begin(), axes.end(), *across) > 0 ? *across : axes.front();
  // Titles need not differ, but names do.
  std::map<std::string, std::size_t> column_at;
  for (const Cell& cell : sweep.cells) {
    if (column_at.try_emplace(cell.on(across_), columns_.size()).second)
      columns_.push_back(value_on(cell, across_));
  }
  const std::vector<const RunRecord*> cell_runs = runs_of(sweep.cells, runs);
  std::map<decltype(Cell::place), std::size_t> row_at;
  for (const Cell& cell : sweep.cells) {
    auto place = cell.place;
    for (const Axis axis : {across_, Axis::Seed}) place.at(static_cast<std::size_t>(axis)).clear();
    const auto [entry, is_new] = row_at.try_emplace(place, rows_.size());
    if (is_new)
      rows_.push_back(
          {label_of(cell, axes, across_), cell.recipe, std::vector<Point>(columns_.size())});
    Row& row = rows_[entry->second];
    Point& point = row.points[column_at.at(cell.on(across_))];
    if (!cell.skip_reason.empty()) point.skip_reason = cell.skip_reason;
    if (const RunRecord* run = cell_runs[&cell - sweep.cells.data()]) {
      point.seeds.push_back(run);
      row.emulated = row.emulated || run->emulated;
      task_ = run->task;
    }
  }
}

Spread SweepTable::metric(const Point& point, Measure measure) const {
  return over_seeds(point.seeds, [&](const RunRecord& run) {
    if (run.summary.status != Status::Finished) return not_a_number;
    const RunMetrics& metrics = run.summary.metrics;
    switch (measure) {
      case Measure::Quality: return quality_of(run);
      case Measure::Loss: return metrics.smoothed_loss;
      case Measure::Speed: return speed_of(run);
      case Measure::Memory: return static_cast<double>(memory_of(run)) / (1 << 20);
      case Measure::Time:
        return static_cast<double>(metrics.steps * run.settings.step_examples()) / speed_of(run);
      case Measure::EstimatedSpeed: break;
    }
    return gpu_
               ? estimate_speed(run.work, run.settings.step_examples(), run.recipe, *gpu_).central()
               : not_a_number;
  });
}

std::string SweepTable::text(const Point& point, Measure measure) const {
  const Spread spread = metric(point, measure);
  const auto diverged =
      std::count_if(point.seeds.begin(), point.seeds.end(),
                    [](const RunRecord* run) { return run->summary.status == Status::Diverged; });
  if (spread.count == 0) {
    if (point.seeds.empty()) return point.skip_reason.empty() ? "" : "does not fit";
    const Status status = point.seeds.front()->summary.status;
    return std::string(status == Status::Finished ? "–" : to_text(status));
  }
  std::string text = spread_text(spread);
  return diverged > 0 ? fmt::format("{} ({} diverged)", text, diverged) : text;
}

std::string SweepTable::title(Measure measure) const {
  switch (measure) {
    case Measure::Quality: return std::string(traits_of(task_).metric.title);
    case Measure::Loss:
      return traits_of(task_).groups.size() > 1 ? "Discriminator's loss" : "Training loss";
    case Measure::Speed: return "Throughput (examples/s)";
    case Measure::Memory: return "Memory (MiB)";
    case Measure::Time: return "Training time (s)";
    case Measure::EstimatedSpeed: break;
  }
  return gpu_ ? "Examples/s in PyTorch on " + gpu_->title : "Examples/s on a GPU";
}

std::string_view SweepTable::kind(const Row& row, Measure measure) {
  if (measure == Measure::EstimatedSpeed) return "estimated";
  return row.emulated && (measure == Measure::Speed || measure == Measure::Time)
             ? "measured, emulated"
             : "measured";
}

bool SweepTable::is_more_better(Measure measure) const {
  if (measure == Measure::Quality) return traits_of(task_).metric.is_accuracy;
  return measure == Measure::Speed || measure == Measure::EstimatedSpeed;
}

TextTable SweepTable::as_text(Measure measure) const {
  TextTable table{{fmt::format("{}, by {}", title(measure), lower_case(title_of(across_)))}};
  table[0].insert(table[0].end(), columns_.begin(), columns_.end());
  for (const Row& row : rows_) {
    std::vector<std::string>& cells =
        table.emplace_back(1, fmt::format("{} ({})", row.label, kind(row, measure)));
    for (const Point& point : row.points) cells.push_back(text(point, measure));
  }
  return table;
}

std::vector<Axis> axes_of(const Sweep& sweep) {
  std::vector<Axis> axes{Axis::Batch,        Axis::Resolution, Axis::Width,
                         Axis::LearningRate, Axis::Pipeline,   Axis::Length};
  std::erase_if(axes, [&](Axis axis) { return sweep.cells.front().on(axis).empty(); });
  axes.push_back(Axis::Recipe);
  return axes;
}

std::string_view title_of(Axis axis) {
  constexpr std::array<std::string_view, axis_keys.size()> titles{
      "Precision", "Batch", "Resolution", "Width", "Learning rate", "Pipeline", "Length", "Seed"};
  return titles.at(static_cast<std::size_t>(axis));
}

std::vector<std::string> skip_reason_notes(const Sweep& sweep) {
  std::vector<std::string> notes;
  std::set<std::string> seen;
  for (const Cell& cell : sweep.cells) {
    if (!cell.skip_reason.empty() && seen.insert(cell.skip_reason).second)
      notes.push_back(cell.name + ": " + cell.skip_reason);
  }
  return notes;
}

}  // namespace mantissa
