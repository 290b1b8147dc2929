#include "ui/charts/figure_layout.hpp"

#include <QFontMetricsF>

#include <algorithm>

#include "ui/charts/panel_layout.hpp"

namespace mantissa::ui {
namespace {

struct Legend {
  std::vector<Label> labels;
  std::vector<Swatch> swatches;
  QSizeF size{0, 0};
  bool is_whole = true;
};

/// In rows from the origin. What the room does not hold is counted in a last row.
Legend flowed(const std::vector<LegendEntry>& entries, const QFont& font, QSizeF room,
              bool one_a_row, Theme theme) {
  const double em = font.pixelSize();
  Legend legend;
  QPointF next(0, 0);
  for (const LegendEntry& entry : entries) {
    const double cell = entry.symbol == Symbol::Line ? 1.9 * em : 0.8 * em;
    const double indent = cell + 0.4 * em;
    Label label(entry.text, font, theme.ink(), room.width() - indent);
    if (next.x() > 0 && (one_a_row || next.x() + indent + label.width() > room.width()))
      next = {0, legend.size.height() + 0.1 * em};
    if (next.y() + label.height() > room.height()) break;
    const double middle = next.y() + QFontMetricsF(font).height() / 2;
    legend.swatches.push_back({entry, {next.x(), middle - 0.38 * em, cell, 0.76 * em}});
    legend.labels.push_back(label.at(next + QPointF(indent, 0)));
    legend.size = legend.size.expandedTo({label.rect().right(), label.rect().bottom()});
    next.setX(label.rect().right() + 0.9 * em);
  }
  legend.is_whole = legend.labels.size() == entries.size();
  if (legend.is_whole) return legend;
  Label rest(QString("and %1 more").arg(entries.size() - legend.labels.size()), font,
             theme.muted_ink());
  legend.labels.push_back(rest.at({0, legend.size.height()}));
  legend.size = legend.size.expandedTo({rest.width(), rest.rect().bottom()});
  return legend;
}

/// It gets smaller type, and then loses its last entries, before it crowds out the plot.
Legend fitted_legend(const std::vector<LegendEntry>& entries, const FigureStyle& style, QSizeF room,
                     bool one_a_row) {
  for (QFont font = scaled(style.font, 0.95);; font.setPixelSize(font.pixelSize() - 1)) {
    Legend legend = flowed(entries, font, room, one_a_row, style.theme);
    if (legend.is_whole || font.pixelSize() <= std::max(6.0, 0.75 * style.em())) return legend;
  }
}

std::vector<LegendEntry> legend_of(const ChartSpec& spec, Medium medium, bool names_bars) {
  std::vector<LegendEntry> entries;
  if (medium == Medium::File && (spec.bars.empty() || !names_bars)) entries = spec.run_legend;
  // Bars without names are not divided into parts either.
  std::ranges::copy_if(spec.legend, std::back_inserter(entries), [&](const LegendEntry& entry) {
    return names_bars || entry.symbol != Symbol::Box;
  });
  return entries;
}

void place_heading(const ChartSpec& spec, const FigureStyle& style, QRectF& room,
                   FigureLayout& layout) {
  const auto place = [&](const QString& text, const QFont& font, const QColor& colour,
                         double lines) {
    if (text.isEmpty()) return;
    const QSizeF most(room.width(), lines * QFontMetricsF(font).height() + 1);
    layout.labels.push_back(Label::fitted(text, font, colour, most, 0.8).at(room.topLeft()));
    room.setTop(layout.labels.back().rect().bottom());
  };
  if (style.medium == Medium::File)
    place(spec.title, emboldened(scaled(style.font, 1.15)), style.theme.ink(), 1);
  if (spec.is_empty()) return;
  place(spec.subtitle, scaled(style.font, 0.92), style.theme.muted_ink(), 3);
  place(spec.omission, scaled(style.font, 0.92), style.theme.muted_ink(), 1);
}

FigureLayout lay_out_once(const ChartSpec& spec, const Zoom& zoom, QSizeF size,
                          const FigureStyle& style, bool names_bars) {
  FigureLayout layout{.names_bars = names_bars};
  QRectF room = QRectF({}, size).adjusted(1, 1, -1, -1);
  place_heading(spec, style, room, layout);
  if (spec.is_empty()) {
    layout.labels.push_back(
        Label::fitted(spec.placeholder, style.font, style.theme.muted_ink(),
                      {std::min(0.85 * room.width(), 34 * style.em()), room.height()}, 0.6,
                      Qt::AlignHCenter)
            .centred_on(room.center()));
    return layout;
  }
  place_legend(legend_of(spec, style.medium, names_bars), style, room, layout);
  layout.text = {0, room.top(), 0, size.height() - room.bottom()};
  room.setTop(std::max(room.top(), style.min_text.top()) + 0.45 * style.em());
  room.setBottom(std::min(room.bottom(), size.height() - style.min_text.bottom()));
  spec.bars.empty() ? place_axes(spec, zoom, style, room, layout)
                    : place_bars(spec, zoom, style, room, layout);
  return layout;
}

}  // namespace

void place_legend(const std::vector<LegendEntry>& entries, const FigureStyle& style, QRectF& room,
                  FigureLayout& layout) {
  if (entries.empty()) return;
  const double gap = 0.35 * style.em();
  Legend legend = fitted_legend(
      entries, style, {room.width(), std::max(0.2 * room.height(), 2.8 * style.em())}, false);
  QPointF corner(room.left(), room.bottom() - legend.size.height());
  const bool is_tall = !legend.is_whole || legend.size.height() > 0.13 * room.height();
  if (is_tall && room.width() > 40 * style.em()) {
    legend =
        fitted_legend(entries, style, {0.3 * room.width(), room.height() - 1.3 * style.em()}, true);
    corner = {room.right() - legend.size.width(), room.top()};
    room.setRight(corner.x() - 2 * gap);
  } else {
    room.setBottom(corner.y() - gap);
  }
  for (Label& label : legend.labels)
    layout.labels.push_back(label.at(corner + label.rect().topLeft()));
  for (Swatch& swatch : legend.swatches)
    layout.swatches.push_back({std::move(swatch.entry), swatch.cell.translated(corner)});
}

QPointF Panel::to_axes(QPointF position) const {
  return {plot.x.at((position.x() - area.left()) / area.width()),
          plot.y.at((area.bottom() - position.y()) / area.height())};
}

QPointF Panel::from_axes(QPointF point) const {
  return {area.left() + plot.x.fraction(point.x()) * area.width(),
          area.bottom() - plot.y.fraction(point.y()) * area.height()};
}

QRectF Panel::strip(double low, double high) const {
  const auto across = [&](double x) {
    return area.left() + std::clamp(plot.x.fraction(x), 0.0, 1.0) * area.width();
  };
  return {QPointF(across(low), area.top()), QPointF(across(high), area.bottom())};
}

QRectF Panel::rect_of(const HeatMap::Cell& cell) const {
  QRectF rect = strip(static_cast<double>(cell.steps.begin), static_cast<double>(cell.steps.end));
  if (rect.width() <= 0) return {};
  // A probe of the last step must still show.
  rect.setLeft(std::max(area.left(), std::min(rect.left(), rect.right() - 3)));
  const double row = area.height() / static_cast<double>(spec->map.rows.size());
  const double gap = std::max(row > 8 ? 1.0 : 0.0, row * spec->map.row_gap);
  return {rect.left(), area.top() + cell.row * row + gap / 2,
          rect.width() - (spec->x_ticks.empty() ? 0 : 1), row - gap};
}

double FigureLayout::plot_height() const {
  double height = events.height();
  for (const Panel& panel : panels) height += panel.area.height();
  return height;
}

FigureLayout lay_out(const ChartSpec& spec, const Zoom& zoom, QSizeF size,
                     const FigureStyle& style) {
  FigureLayout layout = lay_out_once(spec, zoom, size, style, true);
  if (!layout.names_bars) layout = lay_out_once(spec, zoom, size, style, false);
  return layout;
}

}  // namespace mantissa::ui
