// Quality along the way, and auto-tune's trials by quality and cost.
#include "core/base/text.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

/// Runs of version 1 were evaluated at steps of their own, so it interpolates.
double quality_at(const RunRecord& run, Index step, double GanScores::*score) {
  const std::vector<Quality>& tests = run.summary.progress;
  const auto after = std::find_if(tests.begin(), tests.end(),
                                  [&](const Quality& test) { return test.step >= step; });
  if (after == tests.end() || (after == tests.begin() && after->step > step)) return not_a_number;
  if (after->step == step) return after->value(score);
  const Quality& before = *(after - 1);
  return std::lerp(
      before.value(score), after->value(score),
      static_cast<double>(step - before.step) / static_cast<double>(after->step - before.step));
}

}  // namespace

ChartSpec quality_chart(const ChartInput& input) {
  ChartSpec spec{.title = "Quality", .x_title = "Step"};
  spec.placeholder = "Press Start. Each run is tested now and then as it trains, and at its end.";
  std::vector<int> shown = input.lined(spec);
  std::erase_if(shown, [&](int run) { return input.runs[run].summary.progress.empty(); });
  if (shown.empty()) return spec;
  // Tasks have different scores, so the latest run's decides.
  const RunRecord& latest = input.runs[shown.back()];
  const Task task = latest.task;
  const auto score = input.options.sliced_score ? &GanScores::sliced : &GanScores::frechet;
  const bool is_gan = latest.objective().generates_images;
  spec.y_title = is_gan && input.options.sliced_score ? "Sliced Wasserstein distance"
                                                      : to_qt(latest.objective().metric.title);
  spec.scale = latest.objective().metric.is_accuracy ? Scale::Linear : Scale::Log10;
  spec.run_legend = input.legend(shown, Symbol::Line);
  for (const int run : shown) {
    const RunRecord& record = input.runs[run];
    if (record.task != task) continue;
    Curve curve = input.line(run, speed_kind(record), spec.y_title);
    curve.marker_phase.reset();
    curve.symbol = Symbol::Box;
    curve.marker = input.runs.look(run).place;
    for (const Quality& quality : record.summary.progress) {
      const Spread spread = over_seeds(input.seeds(run), [&](const RunRecord& seed) {
        return quality_at(seed, quality.step, score);
      });
      curve.positions.push_back(static_cast<double>(quality.step));
      curve.values.push_back(spread.mean);
      if (input.seeds(run).size() > 1) curve.deviations.push_back(spread.deviation);
    }
    spec.min_x_extent = std::max(spec.min_x_extent, record.settings.steps);
    spec.curves.push_back(std::move(curve));
  }
  const Quality& last = latest.summary.progress.back();
  const Index midway = latest.summary.progress.front().examples;
  spec.subtitle = QString("Measured on %1 %2").arg(midway).arg(is_gan ? "images" : "test examples");
  if (last.examples != midway)
    spec.subtitle += QString(", and at the end on %1").arg(last.examples);
  if (is_gan) spec.subtitle += ", times 1000. Lower is better; this is not FID";
  spec.subtitle += input.seeds_note();
  if (spec.scale != Scale::Linear) spec.y_title += " (log)";
  if (is_gan) {
    spec.curves.push_back(input.level_line({"real images (noise floor)", "measured"},
                                           last.floor.*score, 0,
                                           static_cast<double>(spec.min_x_extent)));
    spec.legend.push_back({spec.curves.back().name, input.theme.muted_ink(), Symbol::Line, 1});
  }
  return spec;
}

ChartSpec tuning_chart(const ChartInput& input) {
  ChartSpec spec{.title = "Auto-tune's trials"};
  spec.placeholder =
      "Auto-tune trains short trials of the set-up's model, and finds the cheapest recipe that "
      "does as well as FP32.";
  const std::optional<Tuning>& tuning = input.runs.tuning;
  if (!tuning || tuning->trials.empty()) return spec;
  const bool by_speed = tuning->options.goal == Goal::Speed;
  spec.x_title = by_speed ? "Throughput (examples/s)" : "Memory (MiB)";
  const bool is_estimated = by_speed && !tuning->estimated_on.empty();
  if (is_estimated) spec.x_title += ", estimated for " + to_qt(tuning->estimated_on);
  spec.y_title = to_qt(tuning->metric().title);
  spec.subtitle = QString(
                      "Measured on the validation split, as the mean of %1. Triangles were "
                      "rejected, there or on the further seed that checks a winner")
                      .arg(to_qt(counted(tuning->options.seeds, "seed")));
  double greatest = 0;
  const auto presets = static_cast<int>(all_presets().size());
  int others = 0;
  for (const Trial& trial : tuning->trials) {
    const double cost =
        by_speed ? trial.images_per_second : static_cast<double>(trial.bytes) / (1 << 20);
    const int colour = default_colour(trial.recipe);
    Curve point{{to_qt(trial.recipe.title), trial.emulated ? "measured, emulated" : "measured"},
                spec.y_title,
                input.theme.run(colour < presets ? colour : colour + others++)};
    if (is_estimated) point.source.kind = "measured, at an estimated speed";
    point.positions = {cost};
    point.values = {trial.quality};
    point.symbol = trial.outcome == Outcome::Rejected ? Symbol::Triangle : Symbol::Box;
    const QString outcome = to_qt(trial.outcome_text());
    point.point_names = {outcome};
    spec.legend.push_back({point.source.run + ": " + outcome, point.colour, *point.symbol});
    greatest = std::fmax(greatest, cost);
    spec.curves.push_back(std::move(point));
  }
  spec.x_range = {0, greatest > 0 ? 1.1 * greatest : 1};
  const double fp32 = tuning->trials.front().quality;
  const double limit = tuning->metric().is_accuracy ? fp32 - tuning->allowed_loss
                                                    : fp32 * (1 + tuning->allowed_loss / 100);
  spec.curves.push_back(
      input.level_line({"tolerance", "measured"}, limit, 0, spec.x_range->second));
  spec.legend.push_back({"tolerance", input.theme.muted_ink(), Symbol::Line, 1});
  return spec;
}

}  // namespace mantissa::ui
