// The speed chart: each run's mean, or step by step.
#include "core/base/text.hpp"
#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {
namespace {

Bar mean_speed(const ChartInput& input, int run) {
  const RunRecord& record = input.runs[run];
  const Standing& standing = input.runs.standings()[run];
  const double rate = speed_of(record);
  Bar bar{input.source(run, speed_kind(record)),
          input.colour(run),
          QString::fromStdString(rate_text(rate)),
          record.emulated,
          {{"speed", input.colour(run), rate}}};
  if (record.emulated) {
    bar.figure += " (emulated)";
  } else if (standing.baseline != &record && !std::isnan(standing.speed_ratio)) {
    bar.figure += QString(" (%1×)").arg(standing.speed_ratio, 0, 'f', 2);
  }
  return bar;
}

Bar estimated_speed(const ChartInput& input, int run, const CardSpec& card) {
  const RunRecord& record = input.runs[run];
  const SpeedEstimate speed =
      estimate_speed(record.work, record.settings.batch, record.recipe, card);
  const QColor pale = input.theme.faded(input.colour(run), 0.45);
  return {.source = input.source(run, "estimated"),
          .colour = pale,
          .figure = QString::fromStdString("≈ " + central_text(speed) + " (estimated)"),
          .segments = {{"speed on " + QString::fromStdString(card.title), pale, speed.central()}},
          .range = std::pair(speed.low(), speed.high())};
}

Curve speed_by_step(const ChartInput& input, int run) {
  const RunRecord& record = input.runs[run];
  std::vector<double> step_ms;
  step_ms.reserve(record.steps.size());
  for (const StepMetrics& step : record.steps) step_ms.push_back(step.step_ms + step.data_ms);
  Curve curve = input.line(run, speed_kind(record), "speed, smoothed");
  curve.dashed = record.emulated;
  curve.values = smoothed(step_ms);
  for (double& value : curve.values)
    value = 1e3 * static_cast<double>(record.settings.batch) / value;
  return curve;
}

}  // namespace

ChartSpec speed_chart(const ChartInput& input) {
  const bool by_step = input.options.speed == SpeedView::Steps;
  ChartSpec spec{.key = "speed", .title = "Speed", .includes_zero = true};
  spec.placeholder = "How many images each run trains on in a second.";
  bool emulated = false;
  bool images = false;
  for (const int run : input.runs.visible()) {
    const RunRecord& record = input.runs[run];
    if (!std::isfinite(speed_of(record))) continue;
    emulated = emulated || record.emulated;
    images = images || record.task != Task::Regression;
    if (by_step) {
      spec.curves.push_back(speed_by_step(input, run));
    } else {
      spec.bars.push_back(mean_speed(input, run));
      if (input.options.card) spec.bars.push_back(estimated_speed(input, run, *input.options.card));
    }
  }
  if (spec.is_empty()) return spec;

  spec.unit = images ? "images/s" : "rows/s";
  spec.x_title = images ? "Images a second" : "Rows a second";
  if (by_step) spec.y_title = std::exchange(spec.x_title, "Step");
  spec.subtitle = emulated ? "Measured; emulated speed is not a GPU's" : "Measured";
  const bool estimates = input.options.card && !by_step;
  if (estimates) {
    spec.subtitle = "Measured here, and estimated (pale, with a range) for PyTorch on " +
                    QString::fromStdString(input.options.card->title);
  }
  // Bars carry their own names, so a legend of many runs would only take their room.
  if (by_step || (input.runs.size() <= 4 && !estimates))
    spec.legend = input.legend(by_step ? Symbol::Line : Symbol::Box);
  if (emulated) {
    spec.legend.push_back(
        {"emulated", input.theme.muted_ink(), by_step ? Symbol::DashedLine : Symbol::HatchedBox});
  }
  return spec;
}

}  // namespace mantissa::ui
