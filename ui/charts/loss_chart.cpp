// The loss chart, and its views of the difference from FP32, the loss scale and the gradient norm.
#include <fmt/core.h>

#include <utility>

#include "ui/charts/chart_makers.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

class LossChart {
 public:
  LossChart(const ChartInput& input, ChartOptions options)
      : input_(input), options_(std::move(options)) {}

  ChartSpec build() && {
    describe();
    for (const int run : input_.lined(spec_)) add_run(run);
    std::move(bold_.begin(), bold_.end(), std::back_inserter(spec_.curves));
    add_legend();
    return std::move(spec_);
  }

 private:
  void describe() {
    spec_ = {.title = "Loss stability", .x_title = "Step"};
    spec_.placeholder = "Each precision draws a line here as it trains.";
    spec_.scale = options_.logarithmic ? Scale::Log10 : Scale::Linear;
    switch (options_.loss) {
      case LossView::Both:
      case LossView::Loss: quantity_ = "loss"; break;
      case LossView::Difference:
        quantity_ = options_.logarithmic ? "|loss − FP32 loss|" : "loss − FP32 loss";
        spec_.includes_zero = true;
        spec_.placeholder = "This needs an FP32 run and another with the same settings.";
        break;
      case LossView::Scale:
        quantity_ = "loss scale";
        spec_.title = "Loss scale";
        spec_.scale = Scale::Log2;
        break;
      case LossView::Gradient:
        quantity_ = "gradient norm";
        spec_.title = "Gradient norm";
        break;
    }
    spec_.y_title = capitalised(quantity_);
    if (spec_.scale != Scale::Linear) spec_.y_title += " (log)";
    spec_.subtitle = !shows_smoothed() ? "Measured at each step"
                     : shows_raw()     ? "Measured: each step pale, smoothed bold"
                                       : "Measured, smoothed";
    if (const QString note = input_.seeds_note(); !note.isEmpty())
      spec_.subtitle = (shows_smoothed() ? "Measured, smoothed" : spec_.subtitle) + note;
  }

  bool shows_smoothed() const {
    return options_.smoothing != Smoothing::Raw && options_.loss != LossView::Scale;
  }
  /// The pale lines of many runs would hide the bold ones.
  bool shows_raw() const {
    const bool has_room = input_.visible.size() <= ChartInput::few_runs || options_.is_for_csv();
    return !shows_smoothed() || (options_.smoothing == Smoothing::Both && has_room);
  }

  void add_run(int run) {
    const RunRecord& record = input_.runs[run];
    const RunRecord* baseline = input_.runs.comparisons()[run].baseline;
    const bool has_no_difference = baseline == nullptr || baseline == &record;
    if (seeds_of(run).empty() || (options_.loss == LossView::Difference && has_no_difference))
      return;
    drawn_.push_back(run);
    const bool is_running = record.summary.status == Status::Running;
    spec_.min_x_extent =
        std::max(spec_.min_x_extent, is_running ? record.settings.steps : std::ssize(record.steps));
    const std::vector<std::string_view>& groups = record.objective().groups;
    if (groups.size() > 1) groups_ = groups;
    for (std::size_t group = 0; group < groups.size(); ++group)
      add_curves(run, group, groups.size() > 1 ? to_qt(groups[group]) + " " : "");
    add_marks(run);
  }

  /// The run's seeds that have something to draw.
  std::vector<int> seeds_of(int run) const {
    std::vector<int> seeds;
    for (const RunRecord* seed : input_.seeds(run)) {
      const int number = input_.runs.number_of(*seed);
      const bool lacks_baseline = options_.loss == LossView::Difference &&
                                  input_.runs.comparisons()[number].baseline == nullptr;
      if (!seed->steps.empty() && !lacks_baseline) seeds.push_back(number);
    }
    return seeds;
  }

  SeriesCache::Shared series_of(int run, std::size_t group, bool smooth) const {
    const std::vector<StepMetrics>& steps = input_.runs[run].steps;
    const LossView view = options_.loss;
    const RunRecord* baseline =
        view == LossView::Difference ? input_.runs.comparisons()[run].baseline : nullptr;
    const bool takes_size = baseline != nullptr && options_.logarithmic;
    const std::string key =
        fmt::format("loss {} {} {} {} {}", run, static_cast<int>(view), group, takes_size,
                    baseline != nullptr ? input_.runs.number_of(*baseline) : no_run);
    const Index count =
        std::min(std::ssize(steps), std::ssize(baseline != nullptr ? baseline->steps : steps));
    const SeriesCache::Shared raw = input_.cache.series(key, count, [&](Index step) {
      const UpdateMetrics& update = steps[step].update(group);
      if (baseline == nullptr)
        return view == LossView::Scale      ? update.loss_scale
               : view == LossView::Gradient ? update.gradient_norm
                                            : update.loss;
      const double difference = update.loss - baseline->steps[step].update(group).loss;
      return takes_size ? std::abs(difference) : difference;
    });
    return smooth ? input_.cache.smoothed(key + " smoothed", *raw) : raw;
  }

  void add_curves(int run, std::size_t group, const QString& prefix) {
    const auto curve_of = [&](bool smooth) {
      Curve curve = input_.line(run, speed_kind(input_.runs[run]),
                                prefix + quantity_ + (smooth ? ", smoothed" : ""));
      if (!prefix.isEmpty()) curve.dash = static_cast<int>(group);
      std::vector<SeriesCache::Shared> seeds;
      for (const int seed : seeds_of(run)) seeds.push_back(series_of(seed, group, smooth));
      input_.fill(curve, seeds);
      return curve;
    };
    // A band takes the place of the pale line.
    const bool has_raw = shows_raw() && (!shows_smoothed() || input_.seeds(run).size() == 1);
    if (shows_smoothed()) bold_.emplace_back(curve_of(true)).in_tooltip = !has_raw;
    if (!has_raw) return;
    Curve& raw = spec_.curves.emplace_back(curve_of(false));
    if (shows_smoothed()) {
      raw.colour = input_.theme.faded(raw.colour, groups_.empty() ? 0.35 : 0.2);
      raw.dash = 0;
      raw.width = 1;
      raw.marker_phase.reset();
    } else if (options_.loss != LossView::Scale) {
      raw.width = std::max(1.0, raw.width / 2);
    }
  }

  /// Adds one seed's steps to those of the seeds before it.
  void find_trouble(int run, std::vector<Index>& skipped, std::vector<Index>& broken) const {
    const RunRecord& record = input_.runs[run];
    const auto is_broken = [&](Index step) {
      bool is_finite = true;
      for (std::size_t group = 0; group < record.objective().groups.size(); ++group)
        is_finite = is_finite && std::isfinite(record.steps[step].update(group).loss);
      return !is_finite && !record.steps[step].is_missing();
    };
    const auto is_skipped = [&](Index step) {
      return record.steps[step].skipped() && !is_broken(step);
    };
    const auto merge = [](std::vector<Index>& into, const std::vector<Index>& more) {
      const std::vector<Index> before = std::exchange(into, {});
      std::set_union(before.begin(), before.end(), more.begin(), more.end(),
                     std::back_inserter(into));
    };
    // A run whose weights break ends before its loss can show it.
    const bool diverged = record.summary.status == Status::Diverged;
    const Index count = std::ssize(record.steps) - (diverged ? 1 : 0);
    merge(skipped, input_.cache.steps_where(fmt::format("skipped {}", run), count, is_skipped));
    merge(broken, input_.cache.steps_where(fmt::format("broken {}", run), count, is_broken));
    if (diverged) merge(broken, {count + 1});
  }

  void add_marks(int run) {
    const RunRecord& record = input_.runs[run];
    const int row = spec_.marks.empty() ? 0 : spec_.marks.back().row + 1;
    Marks skipped{source(run), "skipped step", input_.colour(run), Symbol::Triangle, row};
    Marks broken{source(run), "NaN or infinity", input_.colour(run), Symbol::Diamond, row};
    for (const int seed : seeds_of(run)) find_trouble(seed, skipped.steps, broken.steps);
    Marks changed{source(run), "live change", input_.colour(run), Symbol::Dot, row};
    for (const Change& change : record.changes) {
      if (change.step > std::ssize(record.steps)) break;
      changed.steps.push_back(change.step);
      changed.labels.push_back(to_qt(to_text(change)));
    }
    for (Marks* marks : {&skipped, &broken, &changed}) {
      if (!marks->steps.empty()) spec_.marks.push_back(std::move(*marks));
    }
  }

  void add_legend() {
    spec_.run_legend = input_.legend(drawn_, Symbol::Line);
    const QColor neutral = input_.theme.muted_ink();
    if (!groups_.empty()) {
      // The dashes now tell the networks apart, and not a sweep's settings.
      std::erase_if(spec_.run_legend,
                    [&](const LegendEntry& entry) { return entry.colour == neutral; });
      spec_.legend.push_back({to_qt(groups_.front()), neutral, Symbol::Line});
      spec_.legend.push_back({to_qt(groups_.back()), neutral, Symbol::Line, 1});
    }
    for (const Symbol symbol : {Symbol::Triangle, Symbol::Diamond, Symbol::Dot}) {
      const auto found = std::find_if(spec_.marks.begin(), spec_.marks.end(),
                                      [&](const Marks& marks) { return marks.symbol == symbol; });
      if (found != spec_.marks.end()) spec_.legend.push_back({found->name, neutral, symbol});
    }
  }

  Source source(int run) const { return input_.source(run, speed_kind(input_.runs[run])); }

  const ChartInput& input_;
  ChartOptions options_;
  ChartSpec spec_;
  QString quantity_;
  std::vector<Curve> bold_;  ///< Drawn last, over every run's raw curve.
  std::vector<int> drawn_;
  std::vector<std::string_view> groups_;  ///< Of the objective, if a run has several.
};

}  // namespace

ChartSpec loss_chart(const ChartInput& input) {
  ChartSpec spec = LossChart(input, input.options).build();
  if (input.options.loss != LossView::Both) return spec;
  ChartOptions options = input.options;
  options.loss = LossView::Difference;
  options.logarithmic = false;
  ChartSpec difference = LossChart(input, options).build();
  if (difference.is_empty()) return spec;
  difference.key = "loss";
  difference.y_title = "Δ from FP32";
  difference.is_centred = true;
  difference.marks.clear();
  for (Curve& curve : difference.curves) {
    curve.marker_phase.reset();
    curve.width = std::min(curve.width, 1.8);
  }
  spec.beneath = std::make_shared<ChartSpec>(std::move(difference));
  return spec;
}

}  // namespace mantissa::ui
