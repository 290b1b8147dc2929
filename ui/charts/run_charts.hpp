// The charts of a set of runs.
#pragma once

#include "core/experiments/sweep_table.hpp"
#include "ui/charts/chart_table.hpp"
#include "ui/charts/theme.hpp"
#include "ui/session/run_set.hpp"

namespace mantissa::ui {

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
  std::optional<GpuSpec> gpu;         ///< Whose estimate stands beside each run's mean speed.
  std::optional<Axis> across;         ///< Of a sweep.
  Measure measure = Measure::Quality;
};

/// A `cache` makes it quick to draw the same runs again as they grow.
ChartSpec chart_of(ChartId kind, const RunSet& runs, const ChartOptions& options, Theme theme,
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

}  // namespace mantissa::ui
