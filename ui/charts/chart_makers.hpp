// What the makers of the charts share. chart_table.hpp lists them.
#pragma once

#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {

struct ChartInput {
  const RunSet& runs;
  const ChartOptions& options;
  Theme theme;
  SeriesCache& cache;
  std::vector<int> visible;
  bool is_live = false;  ///< It is drawn again and again.

  /// With more runs than this, lines are thin and have no markers.
  static constexpr std::size_t few_runs = 8;

  QColor colour(int run) const { return theme.run(runs.look(run)); }
  /// The first of the visible runs. If that is not all of them, `spec` says so.
  std::vector<int> lined(ChartSpec& spec) const;
  /// It stands for all the seeds of the run.
  Source source(int run, std::string_view kind) const;
  Source own_source(int run, std::string_view kind) const;
  const Seeds& seeds(int run) const { return runs.comparisons()[run].seeds; }
  /// For a subtitle, if any run that is shown has several seeds.
  QString seeds_note() const;
  /// With no values yet. Runs often lie exactly on each other, so each is a little thinner than
  /// the one beneath, and has its markers in other places.
  Curve line(int run, std::string_view kind, const QString& name) const;
  /// A dashed one, at `value` from `from` to `to`.
  Curve level_line(const Source& source, double value, double from, double to) const;
  /// An entry for each. In a sweep, one for each precision and one for each setting.
  std::vector<LegendEntry> legend(const std::vector<int>& shown, Symbol symbol) const;
  /// Gives `curve` the one series, or else the mean and the spread of those that have each step.
  void fill(Curve& curve, const std::vector<SeriesCache::Shared>& all) const;
};

/// The unit that suits a chart of up to `largest` bytes.
struct MemoryUnit {
  explicit MemoryUnit(Index largest);

  double of(Index count) const { return static_cast<double>(count) / bytes; }
  std::vector<Segment> segments(const Breakdown& parts, Theme theme) const;

  QString name;
  double bytes = 1024;
};

std::vector<LegendEntry> purpose_legend(Theme theme);

/// `330k`, to an estimate's two digits
QString rough_text(double estimate);

}  // namespace mantissa::ui
