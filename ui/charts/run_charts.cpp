#include "ui/charts/run_charts.hpp"

#include <algorithm>
#include <cmath>

#include "core/planner/speed_estimate.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {

ChartSpec chart_of(ChartId kind, const RunSet& runs, const ChartOptions& options, Theme theme,
                   SeriesCache* cache) {
  SeriesCache own;
  ChartInput input{runs,          options,         theme, cache != nullptr ? *cache : own,
                   runs.listed(), cache != nullptr};
  std::erase_if(input.visible, [&](int run) { return !is_shown(runs, options, run); });
  ChartSpec spec = kind->make(input);
  spec.key = to_qt(kind->key);
  if (kind->subject == Chart::Subject::Runs && runs.size() > 0 && input.visible.empty())
    spec.placeholder = "Every run is hidden. Click an eye in the run list.";
  return spec;
}

LegendEntry legend_entry(const RunSet& runs, int run, Theme theme) {
  const Look& look = runs.look(run);
  return {to_qt(runs.comparisons()[run].seeds_label), theme.run(look), Symbol::Line, look.dash,
          runs.sweep ? std::nullopt : std::optional(look.place)};
}

std::vector<int> ChartInput::lined(ChartSpec& spec) const {
  if (std::ssize(visible) <= options.max_lines) return visible;
  spec.omission =
      QString("Only the first %1 of %2 are drawn").arg(options.max_lines).arg(visible.size());
  return {visible.begin(), visible.begin() + options.max_lines};
}

Source ChartInput::source(int run, std::string_view kind) const {
  return {to_qt(runs.comparisons()[run].seeds_label), to_qt(kind)};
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
  const LegendEntry look = legend_entry(runs, run, theme);
  Curve curve{source(run, kind), name, look.colour, visible.size() > few_runs ? 1.0 : 2.2,
              look.dash};
  curve.marker = look.marker;
  if (visible.size() < 2 || visible.size() > few_runs) return curve;
  const auto rank = static_cast<double>(std::ranges::lower_bound(visible, run) - visible.begin());
  const auto count = static_cast<double>(visible.size());
  curve.width = 3 - 1.6 * std::min(1.0, rank / (count - 1));
  if (look.marker) curve.marker_phase = (rank + 0.5) / count;
  return curve;
}

Curve ChartInput::level_line(const Source& source, double value, double from, double to) const {
  Curve level{source, source.run, theme.muted_ink(), 1.5, 1};
  level.in_tooltip = false;
  level.positions = {from, to};
  level.values = {value, value};
  return level;
}

std::vector<LegendEntry> ChartInput::legend(const std::vector<int>& shown, Symbol symbol) const {
  std::vector<LegendEntry> entries;
  if (is_live) return entries;
  std::vector<LegendEntry> settings;
  std::set<std::string> recipes;
  std::set<int> dashes;
  for (const int run : shown) {
    LegendEntry entry = legend_entry(runs, run, theme);
    entry.symbol = symbol;
    if (visible.size() < 2 || visible.size() > few_runs) entry.marker.reset();
    if (const Look& look = runs.look(run); runs.sweep) {
      if (symbol == Symbol::Line && !look.setting.empty() && dashes.insert(look.dash).second)
        settings.push_back({to_qt(look.setting), theme.muted_ink(), symbol, look.dash});
      if (!recipes.insert(runs[run].recipe.name).second) continue;
      entry = {to_qt(look.name.empty() ? runs[run].recipe.title : look.name), entry.colour, symbol};
    }
    entries.push_back(std::move(entry));
  }
  entries.insert(entries.end(), settings.begin(), settings.end());
  return entries;
}

void ChartInput::fill(Curve& curve, const std::vector<SeriesCache::Shared>& all) const {
  if (all.size() == 1) {
    curve.series = all.front();
    return;
  }
  Index steps = 0;
  for (const auto& seed : all) steps = std::max(steps, seed->size());
  // Each new seed changes every mean, so they cannot be kept from frame to frame.
  const Index stride = is_live && steps > SeriesCache::short_run ? steps / 400 : 1;
  for (Index step = 0; step < steps; step += stride) {
    double lowest = not_a_number;
    const Spread spread = spread_of(all, [&](const SeriesCache::Shared& seed) {
      if (step >= seed->size() || !std::isfinite(seed->values()[step])) return not_a_number;
      lowest = std::fmin(lowest, seed->values()[step]);
      return seed->values()[step];
    });
    curve.lowest.push_back(lowest);
    if (stride > 1) curve.positions.push_back(static_cast<double>(step + 1));
    curve.values.push_back(spread.mean);
    curve.deviations.push_back(spread.deviation);
  }
}

QString rough_text(double estimate) {
  const double value = to_two_digits(estimate);
  if (value >= 1e6) return QString::number(value / 1e6) + "M";
  return value >= 1e4 ? QString::number(value / 1e3) + "k" : QString::number(value);
}

}  // namespace mantissa::ui
