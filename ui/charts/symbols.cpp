#include "ui/charts/symbols.hpp"

#include <QPainter>

#include <array>
#include <cmath>
#include <numbers>

namespace mantissa::ui {
namespace {

struct MarkerShape {
  int corners;  ///< Ten make a star.
  bool is_hollow;
  bool is_turned = false;  ///< By half a corner.
};

/// In the order of the palette, so that FP32, FP16 and BF16 differ most.
constexpr std::array<MarkerShape, 12> marker_shapes{{{4, false},
                                                     {4, false, true},
                                                     {3, false},
                                                     {20, true},
                                                     {4, true, true},
                                                     {3, true},
                                                     {10, false},
                                                     {20, false},
                                                     {4, true},
                                                     {10, true},
                                                     {3, false, true},
                                                     {3, true, true}}};

}  // namespace

QPen line_pen(const QColor& colour, double width, int dash) {
  QPen pen(colour, width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin);
  const std::array<QList<double>, 6> patterns{
      {{}, {6, 3}, {2, 2}, {7, 2, 2, 2}, {12, 3}, {6, 2, 2, 2, 2, 2}}};
  QList<double> pattern = patterns.at(dash % patterns.size());
  if (pattern.empty()) return pen;
  for (double& length : pattern) length *= std::max(1.0, width / 1.6) / width;
  pen.setCapStyle(Qt::FlatCap);
  pen.setDashPattern(pattern);
  return pen;
}

void paint_marker(QPainter& painter, int marker, const QColor& colour, QPointF centre, double side,
                  Theme theme) {
  const auto [corners, is_hollow, is_turned] = marker_shapes.at(marker % marker_shapes.size());
  QPolygonF outline;
  for (int corner = 0; corner < corners; ++corner) {
    const double angle = 2 * std::numbers::pi * (corner + (is_turned ? 0.5 : 0)) / corners;
    const double reach = corners == 10  ? (corner % 2 == 0 ? 0.8 : 0.36)
                         : corners > 10 ? 0.45
                         : corners == 3 ? 0.66
                                        : 0.58;
    outline.push_back(centre + reach * side * QPointF(std::sin(angle), -std::cos(angle)));
  }
  painter.setPen(is_hollow ? QPen(colour, side / 5.5) : QPen(Qt::NoPen));
  painter.setBrush(is_hollow ? theme.paper() : colour);
  painter.drawPolygon(outline);
}

void paint_symbol(QPainter& painter, Symbol symbol, const QColor& colour, QPointF centre,
                  double side) {
  const QPointF up(0, -side / 2);
  const QPointF right(side / 2, 0);
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  if (symbol == Symbol::Triangle) {
    painter.drawPolygon(QPolygonF({centre + up, centre - up + right, centre - up - right}));
  } else if (symbol == Symbol::Diamond) {
    painter.drawPolygon(QPolygonF({centre + up, centre + right, centre - up, centre - right}));
  } else if (symbol == Symbol::Dot) {
    painter.drawEllipse(centre, side / 2, side / 2);
  } else {
    painter.drawRect(QRectF(centre + up - right, QSizeF(side, side)));
  }
}

// Lines, not a pattern brush, which would be a bitmap in a PDF.
void paint_hatching(QPainter& painter, QRectF rect, Theme theme) {
  const double spacing = std::clamp(rect.height() / 3, 4.0, 9.0);
  painter.setPen(QPen(theme.paper(), spacing / 5));
  for (int line = 1; line * spacing < rect.width() + rect.height(); ++line) {
    const double reach = line * spacing;
    const double across = std::min(reach, rect.width());
    const double down = std::min(reach, rect.height());
    painter.drawLine(rect.topLeft() + QPointF(across, reach - across),
                     rect.topLeft() + QPointF(reach - down, down));
  }
}

void paint_swatch(QPainter& painter, const LegendEntry& entry, QRectF cell, Theme theme) {
  const QPointF centre = cell.center();
  if (entry.symbol != Symbol::Line) {
    paint_symbol(painter, entry.symbol, entry.colour, centre, cell.height());
    if (entry.symbol == Symbol::HatchedBox)
      paint_hatching(painter,
                     {centre.x() - cell.height() / 2, cell.top(), cell.height(), cell.height()},
                     theme);
    return;
  }
  QPen pen = line_pen(entry.colour, cell.height() / 5, entry.dash);
  pen.setCapStyle(Qt::FlatCap);
  painter.setPen(pen);
  painter.drawLine(QPointF(cell.left(), centre.y()), QPointF(cell.right(), centre.y()));
  if (entry.marker)
    paint_marker(painter, *entry.marker, entry.colour, centre, 0.9 * cell.height(), theme);
}

}  // namespace mantissa::ui
