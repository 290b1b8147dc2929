// The loss chart, and its views of the difference from FP32, the loss scale and the gradient norm.
#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {
namespace {

using Part = UpdateMetrics StepMetrics::*;

class LossChart {
 public:
  explicit LossChart(const ChartInput& input) : input_(input), options_(input.options) {}

  ChartSpec build() && {
    describe();
    for (const int run : input_.runs.visible()) add_run(run);
    std::move(bold_.begin(), bold_.end(), std::back_inserter(spec_.curves));
    add_legend();
    return std::move(spec_);
  }

 private:
  void describe() {
    spec_ = {.key = "loss", .title = "Loss stability", .x_title = "Step"};
    spec_.placeholder = "Press Start to train. Each precision draws a line here.";
    spec_.scale = options_.logarithmic ? Scale::Log10 : Scale::Linear;
    switch (options_.loss) {
      case LossView::Loss: quantity_ = "loss"; break;
      case LossView::Difference:
        quantity_ = options_.logarithmic ? "|loss − FP32 loss|" : "loss − FP32 loss";
        spec_.includes_zero = true;
        spec_.placeholder = "This needs an FP32 run and another with the same settings.";
        break;
      case LossView::Scale:
        quantity_ = "loss scale";
        spec_.scale = Scale::Log2;
        break;
      case LossView::Gradient: quantity_ = "gradient norm"; break;
    }
    spec_.y_title = quantity_.left(1).toUpper() + quantity_.mid(1);
    if (spec_.scale != Scale::Linear) spec_.y_title += " (log)";
    spec_.subtitle = !shows_smoothed() ? "Measured at each step"
                     : shows_raw()     ? "Measured: each step pale, smoothed bold"
                                       : "Measured, smoothed";
  }

  bool shows_smoothed() const { return options_.smoothed && options_.loss != LossView::Scale; }
  bool shows_raw() const { return options_.raw || !shows_smoothed(); }

  void add_run(int run) {
    const RunRecord& record = input_.runs[run];
    const RunRecord* baseline = input_.runs.standings()[run].baseline;
    const bool has_no_difference = baseline == nullptr || baseline == &record;
    if (record.steps.empty() || (options_.loss == LossView::Difference && has_no_difference))
      return;
    drawn_.push_back(run);
    if (record.summary.status == Status::Running) {
      spec_.least_x_extent = std::max(spec_.least_x_extent, record.settings.steps);
    }
    if (record.task == Task::Generation) {
      has_gan_ = true;
      add_curves(run, &StepMetrics::main, "discriminator ");
      add_curves(run, &StepMetrics::generator, "generator ");
    } else {
      add_curves(run, &StepMetrics::main, "");
    }
    add_marks(run);
  }

  std::vector<double> values_of(int run, Part part) const {
    std::vector<double> values;
    values.reserve(input_.runs[run].steps.size());
    for (const StepMetrics& step : input_.runs[run].steps) {
      const UpdateMetrics& update = step.*part;
      values.push_back(options_.loss == LossView::Scale      ? update.loss_scale
                       : options_.loss == LossView::Gradient ? update.gradient_norm
                                                             : update.loss);
    }
    if (options_.loss != LossView::Difference) return values;
    const std::vector<StepMetrics>& reference = input_.runs.standings()[run].baseline->steps;
    values.resize(std::min(values.size(), reference.size()));
    for (std::size_t step = 0; step < values.size(); ++step) {
      values[step] -= (reference[step].*part).loss;
      if (options_.logarithmic) values[step] = std::abs(values[step]);
    }
    return values;
  }

  void add_curves(int run, Part part, const QString& prefix) {
    Curve raw = input_.line(run, speed_kind(input_.runs[run]), prefix + quantity_);
    raw.dashed = part == &StepMetrics::generator;
    raw.values = values_of(run, part);
    if (shows_smoothed()) {
      bold_.push_back({raw.source,
                       raw.name + ", smoothed",
                       raw.colour,
                       raw.width,
                       raw.dashed,
                       false,
                       !shows_raw(),
                       smoothed(raw.values),
                       {},
                       raw.bead_phase});
      raw.colour = input_.theme.faded(raw.colour, has_gan_ ? 0.2 : 0.35);
      raw.dashed = false;
      raw.width = 1;
      raw.bead_phase.reset();
    } else if (options_.loss != LossView::Scale) {
      raw.width = std::max(1.0, raw.width / 2);
    }
    if (shows_raw()) spec_.curves.push_back(std::move(raw));
  }

  void add_marks(int run) {
    const RunRecord& record = input_.runs[run];
    const int row = spec_.marks.empty() ? 0 : spec_.marks.back().row + 1;
    Marks skipped{source(run), "skipped step", input_.colour(run), Symbol::Triangle, row};
    Marks broken{source(run), "NaN or infinity", input_.colour(run), Symbol::Diamond, row};
    for (const StepMetrics& step : record.steps) {
      const bool finite = std::isfinite(step.main.loss) &&
                          (record.task != Task::Generation || std::isfinite(step.generator.loss));
      // A run whose weights break ends before its loss can show it.
      const bool fatal = record.summary.status == Status::Diverged && &step == &record.steps.back();
      if (!finite || fatal) {
        broken.steps.push_back(step.step);
      } else if (step.main.skipped || step.generator.skipped) {
        skipped.steps.push_back(step.step);
      }
    }
    Marks changed{source(run), "live change", input_.colour(run), Symbol::Dot, row};
    for (const Change& change : record.changes) {
      if (change.step > std::ssize(record.steps)) break;
      changed.steps.push_back(change.step);
      changed.labels.push_back(QString::fromStdString(to_text(change)));
    }
    for (Marks* marks : {&skipped, &broken, &changed}) {
      if (!marks->steps.empty()) spec_.marks.push_back(std::move(*marks));
    }
  }

  void add_legend() {
    spec_.legend = input_.legend(Symbol::Line);
    if (options_.loss == LossView::Difference) {
      std::erase_if(spec_.legend, [&](const LegendEntry& entry) {
        return !entry.dimmed && std::count(drawn_.begin(), drawn_.end(), entry.run) == 0;
      });
    }
    const QColor neutral = input_.theme.muted_ink();
    if (has_gan_) {
      spec_.legend.push_back({"discriminator", neutral, Symbol::Line});
      spec_.legend.push_back({"generator", neutral, Symbol::DashedLine});
    }
    for (const Symbol symbol : {Symbol::Triangle, Symbol::Diamond, Symbol::Dot}) {
      const auto found = std::find_if(spec_.marks.begin(), spec_.marks.end(),
                                      [&](const Marks& marks) { return marks.symbol == symbol; });
      if (found != spec_.marks.end()) spec_.legend.push_back({found->name, neutral, symbol});
    }
  }

  Source source(int run) const { return input_.source(run, speed_kind(input_.runs[run])); }

  const ChartInput& input_;
  const ChartOptions& options_;
  ChartSpec spec_;
  QString quantity_;
  std::vector<Curve> bold_;  ///< Drawn last, over every run's raw curve.
  std::vector<int> drawn_;
  bool has_gan_ = false;
};

}  // namespace

ChartSpec loss_chart(const ChartInput& input) {
  return LossChart(input).build();
}

}  // namespace mantissa::ui
