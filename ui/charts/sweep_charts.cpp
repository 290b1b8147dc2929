// A sweep's results: lines over one setting, a heat map, and quality against cost.
#include <QColor>
#include <QString>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* no_sweep =
    "A sweep trains every combination of the settings above, and shows here how they compare.";

class SweepCharts {
 public:
  SweepCharts(const ChartInput& input, const Sweep& sweep)
      : input_(input),
        table_(sweep, input.runs.records(), input.options.across, input.options.gpu),
        measure_(input.options.measure) {
    for (const int run : input.runs.listed())
      looks_.try_emplace(input.runs[run].recipe.title, input.runs.look(run));
    for (const SweepTable::Row& row : table_.rows()) {
      if (!is_hidden(row)) rows_.push_back(&row);
    }
  }

  ChartSpec lines() const {
    ChartSpec spec = described(measure_title(), measure_);
    place_columns(spec);
    spec.includes_zero = measure_ == Measure::Memory;  // Or a small saving would look large.
    spec.y_title = measure_ == Measure::EstimatedSpeed ? "Throughput (examples/s), estimated"
                                                       : to_qt(table_.title(measure_));
    add_lines(spec, measure_, [&](const SweepTable::Row& row, Curve& curve) {
      for (std::size_t column = 0; column < row.points.size(); ++column)
        add_point(curve, spec.x_ticks[column].position,
                  table_.metric(row.points[column], measure_));
    });
    return spec;
  }

  ChartSpec map() const {
    ChartSpec spec = described(to_qt(table_.title(measure_)), measure_);
    spec.subtitle += ". Darker is better";
    spec.x_title = to_qt(title_of(table_.across()));
    spec.x_range = {0, table_.columns().size()};
    for (const std::string& column : table_.columns())
      spec.x_ticks.push_back(
          {static_cast<double>(spec.x_ticks.size()) + 0.5, renamed(column, column)});
    for (const SweepTable::Row* each : rows_) {
      const SweepTable::Row& row = *each;
      const QString kind = to_qt(SweepTable::kind(row, measure_));
      for (Index column = 0; column < std::ssize(row.points); ++column) {
        const SweepTable::Point& point = row.points[column];
        spec.map.cells.push_back({static_cast<int>(spec.map.rows.size()),
                                  {column, column + 1},
                                  table_.metric(point, measure_).mean,
                                  {},
                                  to_qt(table_.text(point, measure_)),
                                  kind});
      }
      spec.map.rows.push_back(renamed(row.label, row.recipe.title) +
                              (kind.contains("emulated") ? " (emulated)" : ""));
    }
    shade(spec.map.cells);
    return spec;
  }

  ChartSpec cost() const {
    const bool is_cost = measure_ != Measure::Quality && measure_ != Measure::Loss;
    const Measure cost = is_cost ? measure_ : has_emulated() ? Measure::Memory : Measure::Time;
    ChartSpec spec = described("Quality against cost", cost);
    spec.x_title = to_qt(table_.title(cost));
    spec.y_title = to_qt(table_.title(Measure::Quality));
    spec.subtitle += ". A point for each " + to_qt(title_of(table_.across())).toLower();
    double greatest = 0;
    add_lines(spec, cost, [&](const SweepTable::Row& row, Curve& curve) {
      for (std::size_t column = 0; column < row.points.size(); ++column) {
        const double price = table_.metric(row.points[column], cost).mean;
        if (!add_point(curve, price, table_.metric(row.points[column], Measure::Quality))) continue;
        curve.point_names.push_back(to_qt(title_of(table_.across())) + " " +
                                    to_qt(table_.columns()[column]));
        greatest = std::max(greatest, price);
      }
      curve.deviations.clear();  // A band would cross itself where the cost turns back.
    });
    spec.x_range = {0, greatest > 0 ? 1.08 * greatest : 1};
    return spec;
  }

 private:
  bool has_emulated() const {
    return std::any_of(table_.rows().begin(), table_.rows().end(),
                       [](const SweepTable::Row& row) { return row.emulated; });
  }

  ChartSpec described(const QString& title, Measure measure) const {
    ChartSpec spec{
        .title = title, .subtitle = "Measured", .placeholder = "No cell has a value for this yet."};
    if (measure == Measure::EstimatedSpeed) {
      spec.subtitle = "Estimated, good to about a third";
      if (!input_.options.gpu) spec.placeholder = "Choose a GPU to estimate for.";
    } else if (has_emulated() && (measure == Measure::Speed || measure == Measure::Time)) {
      spec.subtitle = "Measured; emulated speed is not a GPU's";
    }
    spec.subtitle += input_.seeds_note();
    return spec;
  }

  /// Numbers stand at their logarithms, since sweeps mostly double them.
  void place_columns(ChartSpec& spec) const {
    const bool is_numeric =
        table_.across() != Axis::Recipe && table_.across() <= Axis::LearningRate;
    spec.x_title = to_qt(title_of(table_.across())) + (is_numeric ? " (log)" : "");
    if (is_numeric) spec.x_scale = Scale::Log2;
    for (const std::string& column : table_.columns()) {
      spec.x_ticks.push_back({is_numeric ? std::log2(parse_double(column).value_or(1))
                                         : static_cast<double>(spec.x_ticks.size()),
                              renamed(column, column)});
    }
    const auto [first, last] =
        std::minmax_element(spec.x_ticks.begin(), spec.x_ticks.end(),
                            [](const Tick& a, const Tick& b) { return a.position < b.position; });
    const double margin =
        is_numeric && first != last ? 0.06 * (last->position - first->position) : 0.5;
    spec.x_range = {first->position - margin, last->position + margin};
  }

  QString measure_title() const {
    const QString title = to_qt(table_.title(measure_)).section(" (", 0, 0);
    return title + " by " + to_qt(title_of(table_.across())).toLower();
  }

  bool is_hidden(const SweepTable::Row& row) const {
    bool has_runs = false;
    for (const SweepTable::Point& point : row.points) {
      for (const RunRecord* run : point.seeds) {
        if (is_shown(input_.runs, input_.options, input_.runs.number_of(*run))) return false;
        has_runs = true;
      }
    }
    return has_runs;
  }

  /// With the user's name for the precision, if it begins with that one's title.
  QString renamed(std::string label, const std::string& title) const {
    const auto look = looks_.find(title);
    if (look != looks_.end() && !look->second.name.empty() && label.starts_with(title))
      label.replace(0, title.size(), look->second.name);
    return to_qt(label);
  }

  /// A line must not go missing, or lose points, without a word.
  static QString trouble_in(const std::vector<const SweepTable::Row*>& rows) {
    Index runs = 0;
    Index diverged = 0;
    for (const SweepTable::Row* row : rows) {
      for (const SweepTable::Point& point : row->points) {
        runs += std::ssize(point.seeds);
        diverged += std::ranges::count(point.seeds, Status::Diverged,
                                       [](const RunRecord* run) { return run->summary.status; });
      }
    }
    if (diverged == 0) return {};
    return diverged == runs ? ": all diverged"
                            : QString(": %1 of %2 diverged").arg(diverged).arg(runs);
  }

  /// The colour is the precision, and the dash is whatever else tells the rows apart.
  template <class Fill>
  void add_lines(ChartSpec& spec, Measure measure, const Fill& fill) const {
    const bool is_across_recipes = table_.across() == Axis::Recipe;
    std::vector<LegendEntry> settings;
    std::map<std::string, int> dashes;
    std::map<QString, std::vector<const SweepTable::Row*>> groups;
    for (const SweepTable::Row* row : rows_) {
      if (std::ssize(spec.curves) == input_.options.max_lines) {
        spec.omission =
            QString("Only the first %1 of %2 are drawn").arg(spec.curves.size()).arg(rows_.size());
        break;
      }
      const std::string& title = is_across_recipes ? row->label : row->recipe.title;
      const std::string setting = row->label.substr(std::min(title.size() + 2, row->label.size()));
      const auto look = is_across_recipes ? looks_.end() : looks_.find(title);
      const int place = look != looks_.end() ? look->second.place
                                             : static_cast<int>(row - table_.rows().data()) + 1;
      const auto [dash, is_new] = dashes.try_emplace(setting, static_cast<int>(dashes.size()));
      Curve curve{{renamed(row->label, title), to_qt(SweepTable::kind(*row, measure))},
                  spec.y_title,
                  look != looks_.end() ? input_.theme.run(look->second) : input_.theme.run(place),
                  rows_.size() > 16 ? 1.0 : 2.0,
                  dash->second};
      curve.symbol = Symbol::Box;
      curve.marker = place;
      fill(*row, curve);
      const QString name =
          renamed(title, title) + (curve.source.kind.contains("emulated") ? " (emulated)" : "");
      if (groups[name].empty()) spec.legend.push_back({name, curve.colour, Symbol::Line, 0, place});
      groups[name].push_back(row);
      if (is_new && !setting.empty())
        settings.push_back({to_qt(setting), input_.theme.muted_ink(), Symbol::Line, curve.dash});
      if (!curve.values.empty()) spec.curves.push_back(std::move(curve));
    }
    for (LegendEntry& entry : spec.legend) entry.text += trouble_in(groups[entry.text]);
    spec.legend.insert(spec.legend.end(), settings.begin(), settings.end());
    choose_scale(spec);
  }

  static bool add_point(Curve& curve, double x, const Spread& y) {
    if (std::isnan(x) || y.count == 0) return false;
    curve.positions.push_back(x);
    curve.values.push_back(y.mean);
    curve.deviations.push_back(y.deviation);
    return true;
  }

  static void choose_scale(ChartSpec& spec) {
    double least = std::numeric_limits<double>::infinity();
    double greatest = 0;
    for (const Curve& curve : spec.curves) {
      for (const double value : curve.values) {
        least = std::min(least, value);
        greatest = std::max(greatest, value);
      }
    }
    if (least <= 0 || greatest < 20 * least) return;
    spec.scale = Scale::Log10;
    spec.includes_zero = false;
    spec.y_title += " (log)";
  }

  /// By the logarithm where the values span a wide range, so that one outlier does not make all the
  /// others look alike.
  void shade(std::vector<HeatMap::Cell>& cells) const {
    double least = not_a_number;
    double greatest = not_a_number;
    for (const HeatMap::Cell& cell : cells) {
      least = std::fmin(least, cell.value);
      greatest = std::fmax(greatest, cell.value);
    }
    const auto level = [&](double value) {
      return least > 0 && greatest > 5 * least ? std::log(value) : value;
    };
    const double range = level(greatest) - level(least);
    for (HeatMap::Cell& cell : cells) {
      const double share = range > 0 ? (level(cell.value) - level(least)) / range : 0.5;
      const double merit = table_.is_more_better(measure_) ? share : 1 - share;
      cell.colour = std::isfinite(cell.value)
                        ? Theme{}.faded(QColor(0x08, 0x51, 0x8c), 0.14 + 0.86 * merit)
                        : input_.theme.faded(input_.theme.ink(), 0.06);
    }
  }

  const ChartInput& input_;
  SweepTable table_;
  Measure measure_;
  std::map<std::string, Look> looks_;         ///< By the recipe's title.
  std::vector<const SweepTable::Row*> rows_;  ///< But for the hidden ones.
};

ChartSpec sweep_chart(const ChartInput& input, ChartSpec (SweepCharts::*make)() const) {
  const std::optional<Sweep>& sweep = input.runs.sweep;
  return sweep ? (SweepCharts(input, *sweep).*make)()
               : ChartSpec{.title = "Sweep", .placeholder = no_sweep};
}

}  // namespace

ChartSpec sweep_lines_chart(const ChartInput& input) {
  return sweep_chart(input, &SweepCharts::lines);
}

ChartSpec sweep_map_chart(const ChartInput& input) {
  return sweep_chart(input, &SweepCharts::map);
}

ChartSpec sweep_cost_chart(const ChartInput& input) {
  return sweep_chart(input, &SweepCharts::cost);
}

}  // namespace mantissa::ui
