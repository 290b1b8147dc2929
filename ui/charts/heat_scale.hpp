// What probes measure in a layer, and its colours from harmless to ruinous.
#pragma once

#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {

struct HeatScale {
  const char* name;
  const char* explanation;
  double LayerProbe::*field;
  double factor;
  /// A value takes the colour of the last limit that it has passed.
  std::array<double, 5> limits;

  static const HeatScale& of(MapView view);
  /// In order of lightness, so that the scale survives grey print and colour blindness.
  static QColor heat(std::size_t level, Theme theme);

  double value(const LayerProbe& layer) const { return factor * layer.*field; }
  QString unit() const { return factor == 1 ? "bits" : "%"; }
  QColor colour(double value, Theme theme) const;
  std::vector<LegendEntry> legend(Theme theme) const;
};

}  // namespace mantissa::ui
