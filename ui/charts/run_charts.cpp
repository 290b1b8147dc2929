#include "ui/charts/run_charts.hpp"

#include "core/analysis/step_statistics.hpp"

namespace mantissa::ui {

ChartSpec chart_of(ChartKind kind, const RunSet& runs, const ChartOptions& options, Theme theme) {
  const ChartInput input{runs, options, theme};
  constexpr std::array makers{
      loss_chart,           memory_chart,          speed_chart,
      quality_chart,        heat_map_chart,        histogram_chart,
      tuning_chart,         memory_by_batch_chart, batch_by_resolution_chart,
      planned_memory_chart, step_parts_chart};
  ChartSpec spec = makers.at(static_cast<std::size_t>(kind))(input);
  if (kind <= ChartKind::Quality && runs.size() > 0 && runs.visible().empty()) {
    spec.placeholder = "Every run is hidden. Tick one in the table.";
  }
  return spec;
}

Source ChartInput::source(int run, std::string_view kind) const {
  return {QString::fromStdString(runs.standings()[run].label),
          QString::fromStdString(std::string(kind))};
}

Curve ChartInput::line(int run, std::string_view kind, const QString& name) const {
  Curve curve{source(run, kind), name, colour(run), 2};
  const std::vector<int> shown = runs.visible();
  if (shown.size() < 2) return curve;
  const auto count = static_cast<double>(shown.size());
  const auto rank = static_cast<double>(std::find(shown.begin(), shown.end(), run) - shown.begin());
  curve.width = 3 - 1.6 * rank / (count - 1);
  curve.bead_phase = (rank + 0.5) / count;
  return curve;
}

Curve ChartInput::level_line(const Source& source, double value, double from, double to) const {
  Curve level{source, source.run, theme.muted_ink(), 1.5, true};
  level.in_tooltip = false;
  level.positions = {from, to};
  level.values = {value, value};
  return level;
}

std::vector<LegendEntry> ChartInput::legend(Symbol symbol) const {
  std::vector<LegendEntry> entries;
  entries.reserve(runs.size());
  for (int run = 0; run < runs.size(); ++run) {
    entries.push_back({source(run, "").run, colour(run), symbol, run, runs.is_hidden(run)});
  }
  return entries;
}

std::vector<double> smoothed(const std::vector<double>& values) {
  // The window widens with the run, so that a long one is as easy to read as a short one.
  Smoother smoother(std::clamp(static_cast<double>(values.size()) / 25, 4.0, 1000.0));
  std::vector<double> result = values;
  for (double& value : result) {
    smoother.add(value);
    if (std::isfinite(value)) value = smoother.value();
  }
  return result;
}

}  // namespace mantissa::ui
