// What probes found in one run: a tensor's exponents, and a metric by layer and step.
#include "core/diagnostics/histogram.hpp"
#include "ui/charts/chart_makers.hpp"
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
         "or set Probes under Advanced.";
}

void add_outline(ChartSpec& spec, Curve curve, const Histogram& histogram, double shift) {
  const auto total = static_cast<double>(non_zero_count(histogram));
  curve.is_histogram = true;
  curve.marker_phase.reset();
  curve.width = 2;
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

struct MapKind {
  const char* name;
  const char* explanation;
  double LayerProbe::*field;
  double factor;
  /// From harmless to ruinous. A value takes the colour of the last limit that it has passed.
  std::array<double, 5> limits;
};

constexpr std::array map_kinds{
    MapKind{"Gradient error",
            "Of each layer's weights, against a replay in higher precision",
            &LayerProbe::gradient_error,
            100,
            {0.1, 1, 10, 30, 70}},
    MapKind{"Flushed gradients",
            "Zero in the run but not in the replay. Harmless unless the gradient error is high too",
            &LayerProbe::flushed_share,
            100,
            {1, 10, 35, 70, 95}},
    MapKind{"Headroom",
            "Doublings until an activation or a scaled gradient overflows",
            &LayerProbe::headroom_bits,
            1,
            {16, 8, 4, 2, 0}},
    MapKind{"Lost updates",
            "The share of the optimizer's step that rounding undid",
            &LayerProbe::lost_updates,
            100,
            {1, 10, 25, 50, 80}}};

QColor heat(const Theme& theme, std::size_t level) {
  // In order of lightness, so that the scale survives grey print and colour blindness.
  constexpr std::array<QRgb, 6> colours{0xdde8f0, 0xf8e3a8, 0xf6b26b, 0xe3743f, 0xb5322e, 0x5e1030};
  return theme.dark && level == 0 ? QColor(0x39, 0x44, 0x50) : QColor(colours.at(level));
}

void add_heat_legend(ChartSpec& spec, const MapKind& kind, const Theme& theme) {
  const bool rises = kind.limits[0] < kind.limits[1];
  const QString unit = spec.unit == "%" ? spec.unit : " " + spec.unit;
  spec.legend.push_back({(rises ? "≤ " : "≥ ") + QString::number(kind.limits[0]) + unit,
                         heat(theme, 0), Symbol::Box});
  for (std::size_t level = 1; level <= kind.limits.size(); ++level) {
    spec.legend.push_back({(rises ? "> " : "< ") + QString::number(kind.limits.at(level - 1)),
                           heat(theme, level), Symbol::Box});
  }
}

}  // namespace

int probed_run(const RunSet& runs, const ChartOptions& options) {
  if (options.probed_run >= 0 && options.probed_run < runs.size()) return options.probed_run;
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
  if (scale != 1) spec.x_title += " times " + value_text(scale);
  const QString layer = to_qt(shown->layer->layer);
  add_outline(spec, input.line(shown->run, "measured", layer + " " + tensor), histogram,
              std::log2(scale));
  add_range(spec, info(histogram.format));
  const RangeShares shares = shares_in_range(histogram, scale);
  spec.subtitle =
      QString("%1, %2, step %3, measured. In %4%5: %6 flush, %7 are subnormal, %8 overflow")
          .arg(input.own_source(shown->run, "").run, layer, QString::number(shown->probe->step),
               title_of(histogram.format), scale == histogram.scale ? "" : " at this scale",
               percent(shares.flushed), percent(shares.subnormal), percent(shares.overflowed));
  return spec;
}

ChartSpec heat_map_chart(const ChartInput& input) {
  const MapKind& kind = map_kinds.at(static_cast<std::size_t>(input.options.map));
  ChartSpec spec{.title = kind.name,
                 .x_title = "Step",
                 .unit = kind.factor == 1 ? "bits" : "%",
                 .placeholder = why_empty(input)};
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
  for (std::size_t number = 0; number < record.probes.size(); ++number) {
    const Probe& probe = record.probes[number];
    const Index end = number + 1 < record.probes.size()
                          ? record.probes[number + 1].step - 1
                          : std::max(probe.step, std::ssize(record.steps));
    for (int row = 0; row < std::ssize(probe.layers); ++row) {
      const double value = kind.factor * (probe.layers[row].*kind.field);
      const auto passed = std::count_if(kind.limits.begin(), kind.limits.end(), [&](double limit) {
        return kind.limits[0] < kind.limits[1] ? value > limit : value < limit;
      });
      has_gaps = has_gaps || std::isnan(value);
      map.cells.push_back({row,
                           {probe.step - 1, end},
                           value,
                           std::isnan(value) ? input.theme.faded(input.theme.ink(), 0.4)
                                             : heat(input.theme, passed)});
    }
  }
  add_heat_legend(spec, kind, input.theme);
  if (has_gaps)
    spec.legend.push_back({"no value", input.theme.faded(input.theme.ink(), 0.4), Symbol::Box});
  return spec;
}

}  // namespace mantissa::ui
