// The three charts of a set of runs.
#pragma once

#include "ui/charts/chart_spec.hpp"
#include "ui/charts/theme.hpp"
#include "ui/session/run_set.hpp"

namespace mantissa::ui {

enum class ChartKind : std::uint8_t { Loss, Memory, Speed };
inline constexpr std::array all_charts{ChartKind::Loss, ChartKind::Memory, ChartKind::Speed};

enum class LossView : std::uint8_t { Loss, Difference, Scale, Gradient };
enum class MemoryView : std::uint8_t { Purpose, Ops, StackedOps };
enum class SpeedView : std::uint8_t { Mean, Steps };

struct ChartOptions {
  LossView loss = LossView::Loss;
  bool raw = true;
  bool smoothed = true;
  bool logarithmic = false;
  MemoryView memory = MemoryView::Purpose;
  int stacked_run = no_run;  ///< The first visible one, if this is none or hidden.
  SpeedView speed = SpeedView::Mean;
};

ChartSpec chart_of(ChartKind kind, const RunSet& runs, const ChartOptions& options, Theme theme);

// What the three share:

struct ChartInput {
  const RunSet& runs;
  const ChartOptions& options;
  Theme theme;

  QColor colour(int run) const { return theme.run(runs.colour(run)); }
  Source source(int run, std::string_view kind) const;
  /// With no values yet. Runs often lie exactly on each other, so each is a little thinner than
  /// the one beneath, and has its beads in other places.
  Curve line(int run, std::string_view kind, const QString& name) const;
  /// An entry for every run, hidden ones too.
  std::vector<LegendEntry> legend(Symbol symbol) const;
};

ChartSpec loss_chart(const ChartInput& input);
ChartSpec memory_chart(const ChartInput& input);
ChartSpec speed_chart(const ChartInput& input);

/// Non-finite values stay as they are, so gaps stay gaps.
std::vector<double> smoothed(const std::vector<double>& values);

}  // namespace mantissa::ui
