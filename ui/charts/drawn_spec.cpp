#include "ui/charts/drawn_spec.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/base/user_text.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

/// The curves of one run, or of one row of a sweep, share a marker. A level line has none.
void keep_first_lines(ChartSpec& spec) {
  std::set<int> markers;
  for (const Curve& curve : spec.curves) {
    if (curve.marker) markers.insert(*curve.marker);
  }
  if (std::ssize(markers) <= max_drawn_lines) return;
  const int first_left_out = *std::next(markers.begin(), max_drawn_lines);
  const auto is_left_out = [&](const auto& each) { return each.marker >= first_left_out; };
  std::erase_if(spec.curves, is_left_out);
  std::erase_if(spec.legend, is_left_out);
  std::set<QString> drawn;
  for (const Curve& curve : spec.curves) drawn.insert(curve.source.run);
  std::erase_if(spec.marks, [&](const Marks& marks) { return !drawn.contains(marks.source.run); });
  spec.subtitle +=
      QString(". Only the first %1 of %2 are drawn").arg(max_drawn_lines).arg(markers.size());
}

}  // namespace

QString as_line(const QString& text) {
  return to_qt(one_line(text.toStdString()));
}

ChartSpec as_drawn(ChartSpec spec) {
  keep_first_lines(spec);
  std::vector<QString*> texts{&spec.title, &spec.subtitle, &spec.x_title, &spec.y_title,
                              &spec.placeholder};
  for (Bar& bar : spec.bars) texts.insert(texts.end(), {&bar.source.run, &bar.value_text});
  for (Curve& curve : spec.curves) texts.push_back(&curve.source.run);
  for (LegendEntry& entry : spec.legend) texts.push_back(&entry.text);
  for (Band& band : spec.bands) texts.push_back(&band.name);
  for (Tick& tick : spec.x_ticks) texts.push_back(&tick.label);
  for (QString& row : spec.map.rows) texts.push_back(&row);
  for (HeatMap::Cell& cell : spec.map.cells) texts.push_back(&cell.text);
  for (QString* text : texts) *text = as_line(*text);
  return spec;
}

}  // namespace mantissa::ui
