#include "ui/charts/run_charts.hpp"

#include "ui/charts/chart_makers.hpp"
#include "ui/charts/drawn_spec.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {

ChartSpec chart_of(ChartId kind, const RunSet& runs, const ChartOptions& options, Theme theme,
                   SeriesCache* cache) {
  SeriesCache own;
  const ChartInput input{runs, options, theme, cache != nullptr ? *cache : own};
  ChartSpec spec = kind->make(input);
  spec.key = to_qt(kind->key);
  if (kind->subject == Chart::Subject::Runs && runs.size() > 0 && runs.visible().empty()) {
    spec.placeholder = "Every run is hidden. Tick one in the table.";
  }
  return spec;
}

Source ChartInput::source(int run, std::string_view kind) const {
  return {to_qt(runs.comparisons()[run].seeds_label), own_source(run, kind).kind};
}

QString ChartInput::seeds_note() const {
  const bool has_seeds =
      std::any_of(visible.begin(), visible.end(), [&](int run) { return seeds(run).size() > 1; });
  return has_seeds ? ". Means of the seeds, ± one standard deviation" : "";
}

Source ChartInput::own_source(int run, std::string_view kind) const {
  return {to_qt(runs.comparisons()[run].label), to_qt(kind)};
}

Curve ChartInput::line(int run, std::string_view kind, const QString& name) const {
  Curve curve{source(run, kind), name, colour(run), 2};
  if (visible.size() < 2) return curve;
  const auto rank = static_cast<int>(std::ranges::lower_bound(visible, run) - visible.begin());
  const int count = std::min(static_cast<int>(visible.size()), max_drawn_lines);
  curve.width = 3 - 1.6 * (rank % count) / (count - 1);
  curve.marker_phase = (rank % count + 0.5) / count;
  curve.marker = rank;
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
  const bool has_markers = symbol == Symbol::Line && visible.size() > 1;
  int marker = 0;
  for (const int run : runs.listed()) {
    entries.push_back({source(run, "").run, colour(run), symbol, run, runs.is_hidden(run)});
    if (has_markers && !runs.is_hidden(run)) entries.back().marker = marker++;
  }
  return entries;
}

void fill_from(Curve& curve, const std::vector<SeriesCache::Shared>& seeds) {
  if (seeds.size() == 1) {
    curve.series = seeds.front();
    return;
  }
  Index steps = 0;
  for (const auto& seed : seeds) steps = std::max(steps, seed->size());
  for (Index step = 0; step < steps; ++step) {
    const Spread spread = spread_of(seeds, [&](const SeriesCache::Shared& seed) {
      return step < seed->size() && std::isfinite(seed->values()[step]) ? seed->values()[step]
                                                                        : not_a_number;
    });
    curve.values.push_back(spread.mean);
    curve.deviations.push_back(spread.deviation);
  }
}

}  // namespace mantissa::ui
