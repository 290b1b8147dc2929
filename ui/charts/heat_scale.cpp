#include "ui/charts/heat_scale.hpp"

#include <cmath>

namespace mantissa::ui {

const HeatScale& HeatScale::of(MapView view) {
  static constexpr std::array scales{
      HeatScale{"Gradient error",
                "Of each layer's weights, against a replay in higher precision",
                &LayerProbe::gradient_error,
                100,
                {0.1, 1, 10, 30, 70}},
      HeatScale{
          "Flushed gradients",
          "Zero in the run but not in the replay. Harmless unless the gradient error is high too",
          &LayerProbe::flushed_share,
          100,
          {1, 10, 35, 70, 95}},
      HeatScale{"Headroom",
                "Doublings until an activation or a scaled gradient overflows",
                &LayerProbe::headroom_bits,
                1,
                {16, 8, 4, 2, 0}},
      HeatScale{"Lost updates",
                "The share of the optimizer's step that rounding undid",
                &LayerProbe::lost_updates,
                100,
                {1, 10, 25, 50, 80}}};
  return scales.at(static_cast<std::size_t>(view));
}

QColor HeatScale::heat(std::size_t level, Theme theme) {
  constexpr std::array<QRgb, 6> colours{0xdde8f0, 0xf8e3a8, 0xf6b26b, 0xe3743f, 0xb5322e, 0x5e1030};
  return theme.dark && level == 0 ? QColor(0x39, 0x44, 0x50) : QColor(colours.at(level));
}

QColor HeatScale::colour(double value, Theme theme) const {
  if (std::isnan(value)) return theme.faded(theme.ink(), 0.4);
  const bool rises = limits[0] < limits[1];
  return heat(std::ranges::count_if(
                  limits, [&](double limit) { return rises ? value > limit : value < limit; }),
              theme);
}

std::vector<LegendEntry> HeatScale::legend(Theme theme) const {
  const bool rises = limits[0] < limits[1];
  std::vector<LegendEntry> entries{
      {(rises ? "≤ " : "≥ ") + QString::number(limits[0]) + (factor == 1 ? " " : "") + unit(),
       heat(0, theme), Symbol::Box}};
  for (const double limit : limits)
    entries.push_back(
        {(rises ? "> " : "< ") + QString::number(limit), heat(entries.size(), theme), Symbol::Box});
  return entries;
}

}  // namespace mantissa::ui
