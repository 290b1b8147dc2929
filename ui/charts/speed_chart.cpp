// The speed chart: each run's mean, step by step, or where a step's time goes.
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/runs/measured_speed.hpp"
#include "core/runs/tensor_cores.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/charts/gpu_speeds.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

Bar mean_speed(const ChartInput& input, int run) {
  const RunRecord& record = input.runs[run];
  const RunComparison& comparison = input.runs.comparisons()[run];
  const Spread speed = over_seeds(comparison.seeds, speed_of);
  const double rate = speed.mean;
  Bar bar{input.source(run, speed_kind(record)),
          input.colour(run),
          to_qt(rate_text(rate)),
          record.emulated,
          {{"speed", input.colour(run), rate}}};
  if (speed.count > 1) bar.range = {rate - speed.deviation, rate + speed.deviation};
  if (record.emulated) {
    bar.value_text += " (emulated)";
  } else if (comparison.baseline != &record && !std::isnan(comparison.speed_ratio)) {
    bar.value_text += QString(" (%1×)").arg(comparison.mean_speed_ratio(), 0, 'f', 2);
  }
  return bar;
}

Bar estimated_speed(const ChartInput& input, int run, const GpuSpec& gpu) {
  const RunRecord& record = input.runs[run];
  const SpeedEstimate speed =
      estimate_speed(record.work, record.settings.step_examples(), record.recipe, gpu);
  const QColor pale = input.theme.faded(input.colour(run), 0.45);
  return {.source = input.source(run, "estimated"),
          .colour = pale,
          .value_text = to_qt("≈ " + central_text(speed) + " (estimated)"),
          .segments = {{"speed on " + to_qt(gpu.title), pale, speed.central()}},
          .range = std::pair(speed.low(), speed.high())};
}

Bar measured_elsewhere(const ChartInput& input, int run, const std::string& gpu, double rate) {
  Bar bar{input.source(run, "measured on " + gpu), input.colour(run)};
  bar.source.run += " on " + to_qt(gpu);
  bar.value_text = to_qt(rate_text(rate)) + " (measured)";
  bar.segments = {{"speed on " + to_qt(gpu), bar.colour, rate}};
  return bar;
}

/// For a subtitle: the runs that partly fell back from the tensor cores.
QString low_shares(const ChartInput& input, const std::vector<int>& shown) {
  LowShares shares;
  for (const int run : shown) shares.add(input.source(run, "").run.toStdString(), input.runs[run]);
  const std::string sentence = shares.sentence();
  return sentence.empty() ? QString() : ". " + to_qt(sentence);
}

Curve speed_by_step(const ChartInput& input, int run) {
  const RunRecord& record = input.runs[run];
  Curve curve = input.line(run, speed_kind(record), "speed, smoothed");
  if (!input.runs.sweep) curve.dash = record.emulated ? 1 : 0;
  std::vector<SeriesCache::Shared> seeds;
  for (const RunRecord* seed : input.seeds(run)) {
    const std::string key = std::to_string(input.runs.number_of(*seed));
    const auto times = input.cache.series("time " + key, std::ssize(seed->steps),
                                          [&](Index step) { return seed->steps[step].total_ms(); });
    const auto smooth = input.cache.smoothed("smoothed time " + key, *times);
    // The window widens while a run is short, which changes its earlier values too.
    const std::string version = std::to_string(std::min(smooth->size(), SeriesCache::short_run));
    seeds.push_back(input.cache.series(
        fmt::format("speed {} {}", key, version), smooth->size(), [&](Index step) {
          return 1e3 * static_cast<double>(record.settings.step_examples()) /
                 smooth->values()[step];
        }));
  }
  input.fill(curve, seeds);
  return curve;
}

/// Speeds that were measured on a GPU come only here, where their long bars were asked for.
void add_estimates(const ChartInput& input, const std::vector<int>& shown, const GpuSpec& gpu,
                   ChartSpec& spec) {
  const MeasuredSpeeds measured;
  ChartSpec estimates{
      .key = "speed",
      .x_title = QString("On %1 in PyTorch (%2), estimated").arg(to_qt(gpu.title), spec.unit),
      .unit = spec.unit};
  for (const int run : shown) {
    estimates.bars.push_back(estimated_speed(input, run, gpu));
    if (const auto rate = measured.find(SpeedCase(input.runs[run])))
      spec.bars.push_back(measured_elsewhere(input, run, measured.gpu(), *rate));
  }
  spec.x_title += ", measured";
  spec.beneath = std::make_shared<ChartSpec>(std::move(estimates));
}

void add_gpu_speeds(const ChartInput& input, const std::vector<int>& shown, ChartSpec& spec) {
  const GpuSpeeds speeds(input.runs, input.options.gpu);
  const QString gpu = to_qt(speeds.title());
  const std::string kind = speeds.is_measured() ? "measured on " + speeds.title() : "estimated";
  double best_at_own_batch = not_a_number;
  for (const int run : shown) {
    const double rate = speeds.rate(run);
    Bar bar{input.source(run, kind),
            input.colour(run),
            speeds.is_measured() ? to_qt(rate_text(rate)) : "≈ " + rough_text(rate),
            false,
            {{"speed on " + gpu, input.colour(run), rate}}};
    if (!speeds.is_measured())
      bar.range = {rate / SpeedEstimate::spread, rate * SpeedEstimate::spread};
    if (const RunRecord* baseline = input.runs.comparisons()[run].baseline;
        baseline != nullptr && baseline != &input.runs[run]) {
      bar.value_text +=
          QString(" (%1×)").arg(speeds.ratio(run), 0, 'f', speeds.is_measured() ? 2 : 1);
      best_at_own_batch = std::fmax(best_at_own_batch, speeds.ratio_at_own_batch(run));
    }
    spec.bars.push_back(std::move(bar));
  }
  spec.x_title = (speeds.is_measured() ? "Measured " : "Estimated ") + spec.unit + " on " + gpu;
  spec.subtitle =
      speeds.is_measured() ? "Measured with Mantissa on that GPU" : "Estimated for PyTorch";
  if (speeds.batch() == 0) return;
  spec.subtitle += QString(" at batch %1").arg(speeds.batch());
  spec.x_title += QString(", batch %1").arg(speeds.batch());
  if (!std::isnan(best_at_own_batch))
    spec.subtitle += QString(". At batch %1 the GPU waits for the host: %2× at best")
                         .arg(input.runs[0].settings.batch)
                         .arg(best_at_own_batch, 0, 'f', 1);
}

void add_parts(const ChartInput& input, const std::vector<int>& shown, ChartSpec& spec) {
  constexpr std::array titles{"waiting for input", "upload", "forward",
                              "backward",          "update", "overhead"};
  constexpr std::array colours{Purpose::Gradients, Purpose::OptimizerState, Purpose::Activations,
                               Purpose::Weights,   Purpose::MasterCopy,     Purpose::Workspace};
  spec.unit = "ms";
  spec.x_title = "Milliseconds a step";
  const auto shares_cores = [&](int run) {
    return !input.runs[run].device.is_gpu() && input.runs[run].pipeline != Pipeline::Serial;
  };
  if (std::any_of(shown.begin(), shown.end(), shares_cores))
    spec.subtitle += ". Workers that prepare input slow the ops, whose cores they share";
  for (std::size_t part = 0; part < titles.size(); ++part)
    spec.legend.push_back({titles.at(part), input.theme.purpose(colours.at(part)), Symbol::Box});
  for (const int run : shown) {
    const RunRecord& record = input.runs[run];
    const RunMetrics& metrics = record.summary.metrics;
    for (const MeanStep* mean : {&metrics.first_epoch, &metrics.later_epochs}) {
      if (mean->steps == 0) continue;
      Bar bar{input.source(run, speed_kind(record)), input.colour(run),
              to_qt(rate_text(mean->total_ms())) + " ms", record.emulated};
      if (metrics.later_epochs.steps > 0)
        bar.source.run += mean == &metrics.first_epoch ? ": epoch 1" : ": later";
      for (std::size_t part = 0; part < titles.size(); ++part)
        bar.segments.push_back({titles.at(part), spec.legend[part].colour, mean->ms.at(part)});
      spec.bars.push_back(std::move(bar));
    }
  }
}

}  // namespace

ChartSpec speed_chart(const ChartInput& input) {
  ChartSpec spec{.title = "Speed", .includes_zero = true};
  spec.placeholder = "How many examples each run trains on per second.";
  const SpeedView view = input.options.speed;
  std::vector<int> shown = view == SpeedView::Steps ? input.lined(spec) : input.visible;
  std::erase_if(shown, [&](int run) { return !std::isfinite(speed_of(input.runs[run])); });
  if (shown.empty()) return spec;
  const bool emulated =
      std::any_of(shown.begin(), shown.end(), [&](int run) { return input.runs[run].emulated; });
  const std::string_view noun = examples_noun(input.runs[shown.front()].settings);
  const bool is_shared = std::all_of(shown.begin(), shown.end(), [&](int run) {
    return examples_noun(input.runs[run].settings) == noun;
  });
  spec.unit = to_qt(is_shared ? noun : "examples") + "/s";
  spec.x_title = "Throughput (" + spec.unit + ")";
  spec.run_legend = input.legend(shown, view == SpeedView::Steps ? Symbol::Line : Symbol::Box);
  if (view == SpeedView::Gpu) {
    add_gpu_speeds(input, shown, spec);
    return spec;
  }
  spec.subtitle = emulated ? "Measured. Emulated speed says nothing of a GPU's" : "Measured";
  spec.subtitle += view != SpeedView::Parts       ? input.seeds_note()
                   : input.seeds_note().isEmpty() ? ""
                                                  : ". Of the first seed";
  if (view == SpeedView::Mean) {
    for (const int run : shown) spec.bars.push_back(mean_speed(input, run));
    if (input.options.gpu) add_estimates(input, shown, *input.options.gpu, spec);
  }
  if (view == SpeedView::Parts) add_parts(input, shown, spec);
  if (view == SpeedView::Steps) {
    spec.y_title = std::exchange(spec.x_title, "Step");
    for (const int run : shown) spec.curves.push_back(speed_by_step(input, run));
  }
  spec.subtitle += low_shares(input, shown);
  if (emulated && (view != SpeedView::Steps || !input.runs.sweep))
    spec.legend.push_back({"emulated", input.theme.muted_ink(),
                           view == SpeedView::Steps ? Symbol::Line : Symbol::HatchedBox, 1});
  return spec;
}

}  // namespace mantissa::ui
