// What probes found in one run: a tensor's exponents, and a metric by layer and step.
#include "core/diagnostics/histogram.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/charts/heat_scale.hpp"
#include "ui/charts/plot_geometry.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

constexpr QRgb lost_colour = 0xd55e00;
constexpr QRgb coarse_colour = 0xe69f00;

QString title_of(Format format) {
  return to_qt(info(format).title());
}

QString percent(double share) {
  return share > 0 && share < 0.001 ? "<0.1%" : QString::number(100 * share, 'f', 1) + "%";
}

QString why_empty(const ChartInput& input) {
  const int run = probed_run(input.runs, input.options);
  if (run == no_run) return "Press Start. Probes look inside each run as it trains.";
  const RunRecord& record = input.runs[run];
  if (!record.summary.probe_note.empty()) return to_qt(record.summary.probe_note);
  if (record.settings.probe_every == 0) return "Probes were off for this run.";
  if (record.summary.status == Status::Running) return "Waiting for the first probe.";
  return "This run was too short for a probe to cost under a tenth of its time. Train for longer, "
         "or set Probes under Precisions → More.";
}

void add_outline(ChartSpec& spec, Curve curve, const Histogram& histogram, double shift) {
  const auto total = static_cast<double>(non_zero_count(histogram));
  curve.is_histogram = true;
  curve.marker_phase.reset();
  curve.width = 2;
  curve.dash = 0;
  for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    curve.positions.push_back(static_cast<double>(histogram.first_exponent) +
                              static_cast<double>(bin) + shift);
    curve.values.push_back(100 * static_cast<double>(histogram.counts[bin]) / total);
  }
  spec.curves.push_back(std::move(curve));
}

void add_range(ChartSpec& spec, const FormatInfo& format) {
  const double zero = std::log2(format.smallest()) - 1;
  const double normal = format.min_exponent();
  const double overflow = std::log2(format.largest);
  const std::vector<double>& positions = spec.curves.front().positions;
  Interval shown{positions.front() - 3, positions.back() + 4};
  // FP32's range would squeeze the values into a sliver.
  if (format.exponent_bits < 7)
    shown = {std::min(shown.low, zero - 4), std::max(shown.high, overflow + 4)};
  spec.x_range = {std::floor(shown.low), std::ceil(shown.high)};
  const auto add = [&](double low, double high, QRgb colour, const QString& name) {
    if (low >= shown.high || high <= shown.low) return;
    spec.bands.push_back({low, high, colour, name});
  };
  add(-1e9, zero, lost_colour, "zero");
  add(zero, normal, coarse_colour, "subnormal");
  add(overflow, 1e9, lost_colour, format.saturates ? "cut off" : "infinite");
}

}  // namespace

int probed_run(const RunSet& runs, const ChartOptions& options) {
  if (options.run >= 0 && options.run < runs.size()) return options.run;
  // FP32 is the least likely to be what someone came to look at.
  const auto interest = [&](int run) {
    return std::tuple(runs[run].summary.first_warning() != nullptr, !runs[run].probes.empty(),
                      !holds(runs[run].recipe.compute_format, Format::FP32));
  };
  int best = no_run;
  for (int run = 0; run < runs.size(); ++run) {
    if (best == no_run || interest(run) > interest(best)) best = run;
  }
  return best;
}

std::optional<ShownHistogram> shown_histogram(const RunSet& runs, const ChartOptions& options) {
  const int run = probed_run(runs, options);
  if (run == no_run || runs[run].probes.empty()) return std::nullopt;
  const std::vector<Probe>& probes = runs[run].probes;
  const Probe* probe = &probes.back();
  for (const Probe& each : probes) {
    if (options.probe_step > 0 && (each.step <= options.probe_step || &each == probes.data()))
      probe = &each;
  }
  const LayerProbe& layer =
      probe->layers[std::clamp<Index>(options.layer, 0, std::ssize(probe->layers) - 1)];
  const std::array histograms{&layer.gradients, &layer.activations, &layer.weights};
  return ShownHistogram{run, probe, &layer,
                        histograms.at(static_cast<std::size_t>(options.tensor))};
}

ChartSpec histogram_chart(const ChartInput& input) {
  const QString tensor = std::array{"gradients", "activations", "weights"}.at(
      static_cast<std::size_t>(input.options.tensor));
  ChartSpec spec{.title = "Range of the " + tensor,
                 .x_title = "Magnitude",
                 .y_title = "Share of non-zero values (%)",
                 .unit = "%",
                 .placeholder = why_empty(input),
                 .includes_zero = true};
  spec.x_scale = Scale::Log2;
  const auto shown = shown_histogram(input.runs, input.options);
  if (!shown) return spec;
  if (input.options.layer < 0) {
    spec.placeholder = "Probes look only at layers that have weights or attention scores.";
    return spec;
  }
  const Histogram& histogram = *shown->histogram;
  if (histogram.counts.empty()) {
    if (histogram.zeros + histogram.non_finite > 0) {
      spec.placeholder =
          QString("At step %1 all of them were zero or not finite.").arg(shown->probe->step);
    } else if (input.options.tensor == ProbedTensor::Gradients) {
      spec.placeholder = "No gradient reaches this layer, since it and all before it are frozen.";
    } else {
      spec.placeholder = "This layer has no " + tensor + ".";
    }
    return spec;
  }
  const bool is_tried =
      input.options.tensor == ProbedTensor::Gradients && input.options.scale_exponent;
  const double scale = is_tried ? std::exp2(*input.options.scale_exponent) : histogram.scale;
  if (scale != 1)
    spec.x_title += " times " + (scale >= 1024 && std::exp2(std::ilogb(scale)) == scale
                                     ? QString("2^%1").arg(std::ilogb(scale))
                                     : value_text(scale));
  const QString layer = to_qt(shown->layer->layer);
  add_outline(spec, input.line(shown->run, "measured", layer + " " + tensor), histogram,
              std::log2(scale));
  add_range(spec, info(histogram.format));
  const RangeShares shares = shares_in_range(histogram, scale);
  spec.subtitle =
      QString("%1, layer %2, step %3, measured. In %4%5: %6 flush, %7 are subnormal, %8 overflow")
          .arg(input.own_source(shown->run, "").run, layer, QString::number(shown->probe->step),
               title_of(histogram.format), scale == histogram.scale ? "" : " at this scale",
               percent(shares.flushed), percent(shares.subnormal), percent(shares.overflowed));
  return spec;
}

ChartSpec heat_map_chart(const ChartInput& input) {
  const HeatScale& kind = HeatScale::of(input.options.map);
  ChartSpec spec{
      .title = kind.name, .x_title = "Step", .unit = kind.unit(), .placeholder = why_empty(input)};
  const int run = probed_run(input.runs, input.options);
  if (run == no_run || input.runs[run].probes.empty()) return spec;
  const RunRecord& record = input.runs[run];
  HeatMap& map = spec.map;
  map.source = input.own_source(run, "measured");
  spec.subtitle = QString("%1, measured. %2. %3")
                      .arg(map.source.run, kind.explanation, to_qt(record.summary.probe_note))
                      .trimmed();
  spec.min_x_extent = std::max(record.probes.back().step, record.summary.status == Status::Running
                                                              ? record.settings.steps
                                                              : record.summary.metrics.steps);
  for (const LayerProbe& layer : record.probes.front().layers)
    map.rows.push_back(to_qt(layer.layer));
  bool has_gaps = false;
  // More columns than this would be narrower than a pixel or two.
  const std::size_t stride = input.is_live ? 1 + record.probes.size() / 200 : 1;
  for (std::size_t number = 0; number < record.probes.size(); number += stride) {
    const Probe& probe = record.probes[number];
    const Index end = number + stride < record.probes.size()
                          ? record.probes[number + stride].step - 1
                          : std::max(probe.step, std::ssize(record.steps));
    for (int row = 0; row < std::ssize(probe.layers); ++row) {
      const double value = kind.value(probe.layers[row]);
      has_gaps = has_gaps || std::isnan(value);
      map.cells.push_back({row, {probe.step - 1, end}, value, kind.colour(value, input.theme)});
    }
  }
  spec.legend = kind.legend(input.theme);
  if (has_gaps)
    spec.legend.push_back({"no value", kind.colour(not_a_number, input.theme), Symbol::Box});
  return spec;
}

}  // namespace mantissa::ui
