// The charts of a set of runs.
#pragma once

#include "core/study/sweep_table.hpp"
#include "ui/charts/chart_spec.hpp"
#include "ui/charts/theme.hpp"
#include "ui/session/run_set.hpp"

namespace mantissa::ui {

enum class ChartKind : std::uint8_t {
  Loss,
  Memory,
  Speed,
  Quality,
  HeatMap,
  Histogram,
  Tuning,
  MemoryByBatch,
  BatchByResolution,
  PlannedMemory,
  StepParts,
  SweepLines,
  SweepMap,
  SweepCost
};
inline constexpr std::array chart_keys{"loss",           "memory",          "speed",
                                       "quality",        "heatmap",         "histogram",
                                       "tuning",         "memory_by_batch", "batch_by_resolution",
                                       "planned_memory", "step_parts",      "sweep",
                                       "sweep_map",      "sweep_cost"};
inline constexpr std::array comparing_charts{ChartKind::Loss, ChartKind::Memory, ChartKind::Speed};

enum class LossView : std::uint8_t { Loss, Difference, Scale, Gradient };
enum class MemoryView : std::uint8_t { Purpose, Ops, StackedOps };
enum class SpeedView : std::uint8_t { Mean, Steps, Parts };

enum class MapView : std::uint8_t { Error, Flushed, Headroom, Lost };
enum class ProbedTensor : std::uint8_t { Gradients, Activations, Weights };

struct ChartOptions {
  LossView loss = LossView::Loss;
  bool raw = true;
  bool smoothed = true;
  bool logarithmic = false;
  MemoryView memory = MemoryView::Purpose;
  int stacked_run = no_run;  ///< The first visible one, if this is none or hidden.
  SpeedView speed = SpeedView::Mean;
  bool sliced_score = false;  ///< A GAN's, in place of the Fréchet one.
  int probed_run = no_run;    ///< The one most worth a look, if this is none.
  MapView map = MapView::Error;
  int layer = 0;
  ProbedTensor tensor = ProbedTensor::Gradients;
  Index probe_step = 0;               ///< Zero for the latest.
  std::optional<int> scale_exponent;  ///< A loss scale to try in place of the run's.
  std::optional<CardSpec> card;       ///< Whose estimate stands beside each run's mean speed.
  std::optional<Axis> across;         ///< Of a sweep.
  Measure measure = Measure::Quality;
};

/// A `cache` makes it quick to draw the same runs again as they grow.
ChartSpec chart_of(ChartKind kind, const RunSet& runs, const ChartOptions& options, Theme theme,
                   SeriesCache* cache = nullptr);

/// `no_run` only if there is none.
int probed_run(const RunSet& runs, const ChartOptions& options);

struct ShownHistogram {
  int run;
  const Probe* probe;
  const LayerProbe* layer;
  const Histogram* histogram;
};
std::optional<ShownHistogram> shown_histogram(const RunSet& runs, const ChartOptions& options);

// What the charts share:

struct ChartInput {
  const RunSet& runs;
  const ChartOptions& options;
  Theme theme;
  SeriesCache& cache;

  QColor colour(int run) const { return theme.run(runs.colour(run)); }
  /// It stands for all the seeds of the run.
  Source source(int run, std::string_view kind) const;
  Source own_source(int run, std::string_view kind) const;
  const Seeds& seeds(int run) const { return runs.standings()[run].seeds; }
  /// For a subtitle, if any run that is shown has several seeds.
  QString seeds_note() const;
  /// With no values yet. Runs often lie exactly on each other, so each is a little thinner than
  /// the one beneath, and has its beads in other places.
  Curve line(int run, std::string_view kind, const QString& name) const;
  /// A dashed one, at `value` from `from` to `to`.
  Curve level_line(const Source& source, double value, double from, double to) const;
  /// An entry for every run, hidden ones too.
  std::vector<LegendEntry> legend(Symbol symbol) const;
};

ChartSpec loss_chart(const ChartInput& input);
ChartSpec memory_chart(const ChartInput& input);
ChartSpec speed_chart(const ChartInput& input);
ChartSpec quality_chart(const ChartInput& input);
ChartSpec heat_map_chart(const ChartInput& input);
ChartSpec histogram_chart(const ChartInput& input);
ChartSpec tuning_chart(const ChartInput& input);
ChartSpec memory_by_batch_chart(const ChartInput& input);
ChartSpec batch_by_resolution_chart(const ChartInput& input);
ChartSpec planned_memory_chart(const ChartInput& input);
ChartSpec step_parts_chart(const ChartInput& input);

ChartSpec sweep_lines_chart(const ChartInput& input);
ChartSpec sweep_map_chart(const ChartInput& input);
ChartSpec sweep_cost_chart(const ChartInput& input);

/// The unit that suits a chart of up to `largest` bytes.
struct MemoryUnit {
  explicit MemoryUnit(Index largest);

  double of(Index count) const { return static_cast<double>(count) / bytes; }
  std::vector<Segment> segments(const Breakdown& parts, Theme theme) const;

  QString name;
  double bytes = 1024;
};

std::vector<LegendEntry> purpose_legend(Theme theme);

/// Gives `curve` the one series, or else the mean and the spread of those that have each step.
void fill_from(Curve& curve, const std::vector<SeriesCache::Shared>& seeds);

}  // namespace mantissa::ui
