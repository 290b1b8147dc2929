// The formats' ranges on one axis, with a run's gradients laid over them.
#include <cmath>
#include <map>
#include <set>

#include "core/diagnostics/histogram.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/charts/plot_geometry.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

void add_format_row(const FormatInfo& format, Theme theme, ChartSpec& spec) {
  const auto row = static_cast<int>(spec.map.rows.size());
  const Index smallest = std::ilogb(format.smallest());
  const Index normal = format.min_exponent();
  const auto digits = [](double value) {
    return QString::number(value, 'g', value > 1 && value < 1e5 ? 5 : 2)
        .replace("e+", "e")
        .replace("e-0", "e-");
  };
  const QString range = digits(format.smallest()) + " to " + digits(format.largest);
  spec.map.rows.push_back(to_qt(format.title()));
  spec.map.cells.push_back({row,
                            {smallest, normal},
                            format.smallest(),
                            theme.faded(theme.accent(), 0.14),
                            {},
                            {},
                            "Subnormal, with fewer digits, down to " + digits(format.smallest())});
  spec.map.cells.push_back({row,
                            {normal, std::ilogb(format.largest) + 1},
                            format.largest,
                            theme.faded(theme.accent(), 0.36),
                            {},
                            {},
                            range});
  spec.map.rows.back() += ": " + range;
}

/// Every layer counts as much as any other, or the largest would hide the rest.
std::map<Index, double> gradient_shares(const Probe& probe) {
  std::map<Index, double> shares;
  for (const LayerProbe& layer : probe.layers) {
    const Histogram& histogram = layer.gradients;
    const auto total = static_cast<double>(non_zero_count(histogram));
    for (Index bin = 0; bin < std::ssize(histogram.counts); ++bin)
      shares[histogram.first_exponent + bin] += static_cast<double>(histogram.counts[bin]) / total;
  }
  return shares;
}

void add_gradients(const ChartInput& input, const ShownHistogram& shown, ChartSpec& spec) {
  const std::map<Index, double> shares = gradient_shares(*shown.probe);
  if (shares.empty()) return;
  const double peak =
      std::ranges::max_element(shares, {}, &std::pair<const Index, double>::second)->second;
  const std::optional<int> tried = input.options.scale_exponent;
  const double scale = tried ? *tried : std::log2(shown.probe->layers.front().gradients.scale);
  for (const double shift : std::set<double>{0, scale}) {
    Curve curve{input.own_source(shown.run, "measured"),
                shift == 0 ? "gradients" : "scaled gradients", input.colour(shown.run), 2.4,
                shift == scale ? 0 : 1};
    curve.is_histogram = true;
    curve.in_tooltip = false;
    for (Index exponent = shares.begin()->first; exponent <= shares.rbegin()->first; ++exponent) {
      const auto found = shares.find(exponent);
      curve.positions.push_back(static_cast<double>(exponent) + shift);
      curve.values.push_back(found == shares.end()
                                 ? 0
                                 : 0.97 * static_cast<double>(spec.map.rows.size()) *
                                       found->second / peak);
    }
    spec.legend.push_back(
        {shift == 0 ? "gradients" : "times the loss scale, " + value_text(std::exp2(shift)),
         curve.colour, Symbol::Line, curve.dash});
    spec.curves.push_back(std::move(curve));
  }
  spec.subtitle = QString("With the gradients of %1 at step %2, measured")
                      .arg(input.own_source(shown.run, "").run, QString::number(shown.probe->step));
}

}  // namespace

ChartSpec ranges_chart(const ChartInput& input) {
  ChartSpec spec{.title = "Ranges of the formats",
                 .subtitle = "Train a run to see where its gradients lie",
                 .x_title = "Magnitude"};
  spec.x_scale = Scale::Log2;
  spec.x_range = {-56, 32};  // The wide formats reach further, which would squeeze the others.
  spec.map.source = {"", "exact"};
  spec.map.row_gap = 0.3;
  std::vector<Format> formats{Format::FP32, Format::BF16, Format::FP16, Format::E5M2, Format::E4M3};
  const auto shown = shown_histogram(input.runs, input.options);
  if (shown && std::ranges::count(formats, shown->layer->gradients.format) == 0)
    formats.push_back(shown->layer->gradients.format);
  for (const Format format : formats) add_format_row(info(format), input.theme, spec);
  spec.legend = {{"normal", spec.map.cells[1].colour, Symbol::Box},
                 {"subnormal", spec.map.cells[0].colour, Symbol::Box}};
  if (shown) add_gradients(input, *shown, spec);
  return spec;
}

}  // namespace mantissa::ui
