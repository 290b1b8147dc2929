#include "ui/charts/annotations.hpp"

#include <QPainter>

#include <numbers>

#include "ui/charts/markers.hpp"

namespace mantissa::ui {
namespace {

constexpr double edge = 10;
constexpr double entry_gap = 10;

void draw_line_of_text(QPainter& painter, QRectF rect, const QString& text,
                       Qt::Alignment alignment = Qt::AlignLeft) {
  const QString fitted =
      QFontMetricsF(painter.font()).elidedText(text, Qt::ElideMiddle, rect.width() + 1);
  painter.drawText(rect, static_cast<int>(alignment) | Qt::AlignVCenter | Qt::TextDontClip, fitted);
}

}  // namespace

Annotations::Annotations(const ChartSpec& spec, QGraphicsItem* chart)
    : QGraphicsItem(chart), spec_(spec) {
  setZValue(100);  // over the series
}

QMarginsF Annotations::arrange(QSizeF size, const QFont& font, Theme theme) {
  prepareGeometryChange();
  size_ = size;
  theme_ = theme;
  font_ = title_font_ = font;
  title_font_.setBold(true);
  title_font_.setPixelSize(qRound(font.pixelSize() * 1.25));
  const double width = size.width() - 2 * edge;
  title_ = {edge, edge - 2, width, QFontMetricsF(title_font_).height()};
  subtitle_ = {edge, title_.bottom() + 1, width, size.height()};
  subtitle_.setHeight(
      QFontMetricsF(font).boundingRect(subtitle_, Qt::TextWordWrap, spec_.subtitle).height());
  return {0, subtitle_.bottom(), 0, arrange_legend()};
}

// A long legend gets smaller type, and then loses its last rows, before it crowds out the plot.
double Annotations::arrange_legend() {
  const int min_pixels = std::min(9, font_.pixelSize() - 2);
  const double room = 0.38 * size_.height();
  legend_font_ = font_;
  flow_legend();
  while (!legend_.empty() && legend_.back().bottom() > room &&
         legend_font_.pixelSize() > min_pixels) {
    legend_font_.setPixelSize(legend_font_.pixelSize() - 1);
    flow_legend();
  }
  const double row = QFontMetricsF(legend_font_).height();
  const bool cut = std::erase_if(legend_, [&](QRectF rect) { return rect.bottom() > room; }) > 0;
  const double height = legend_.empty() ? 0 : legend_.back().bottom() + edge / 2 + (cut ? row : 0);
  for (QRectF& rect : legend_) rect.translate(edge, size_.height() - height);
  return height;
}

void Annotations::flow_legend() {
  const QFontMetricsF metrics(legend_font_);
  const double row_height = metrics.height() + 2;
  const double full_width = size_.width() - 2 * edge;
  legend_.clear();
  QPointF next(0, 0);
  for (const LegendEntry& entry : spec_.legend) {
    const double width =
        std::min(full_width, symbol_width() + metrics.horizontalAdvance(entry.text));
    if (next.x() > 0 && next.x() + width > full_width) next = {0, next.y() + row_height};
    legend_.emplace_back(next, QSizeF(width, row_height));
    if (next.y() > size_.height()) break;  // The rest would be cut too.
    next.rx() += width + entry_gap;
  }
}

void Annotations::set_plot(QRectF plot, Interval x, std::vector<QRectF> bars) {
  x_ = x;
  plot_ = plot;
  bars_ = std::move(bars);
  update();
}

QRectF Annotations::legend_rect(int run) const {
  for (std::size_t entry = 0; entry < legend_.size(); ++entry) {
    if (spec_.legend[entry].run == run) return legend_[entry];
  }
  return {};
}

int Annotations::run_at(QPointF position) const {
  for (std::size_t entry = 0; entry < legend_.size(); ++entry) {
    if (legend_[entry].contains(position)) return spec_.legend[entry].run;
  }
  return no_run;
}

void Annotations::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                        QWidget* /*widget*/) {
  painter->setPen(theme_.ink());
  painter->setFont(title_font_);
  draw_line_of_text(*painter, title_, spec_.title);
  painter->setPen(theme_.muted_ink());
  painter->setFont(font_);
  if (spec_.is_empty()) {
    painter->drawText(boundingRect().adjusted(3 * edge, 0, -3 * edge, 0),
                      Qt::AlignCenter | Qt::TextWordWrap, spec_.placeholder);
  } else {
    painter->drawText(subtitle_, Qt::TextWordWrap | Qt::TextDontClip, spec_.subtitle);
  }
  paint_bands(*painter);
  paint_map(*painter);
  paint_legend(*painter);
  for (std::size_t bar = 0; bar < bars_.size(); ++bar) {
    if (spec_.bars[bar].hatched) paint_hatching(*painter, bars_[bar]);
    if (const auto& range = spec_.bars[bar].range)
      paint_whisker(*painter, strip(range->first, range->second), bars_[bar]);
    paint_bar_label(*painter, spec_.bars[bar], bars_[bar]);
  }
}

QRectF Annotations::strip(double low, double high) const {
  const auto across = [&](double x) {
    return plot_.left() + std::clamp(x_.fraction(x), 0.0, 1.0) * plot_.width();
  };
  return {QPointF(across(low), plot_.top()), QPointF(across(high), plot_.bottom())};
}

void Annotations::paint_whisker(QPainter& painter, QRectF range, QRectF bar) const {
  const double middle = bar.center().y();
  const double reach = std::min(5.0, bar.height() / 2);
  painter.setPen(QPen(theme_.ink(), 1.2));
  painter.drawLine(QPointF(range.left(), middle), QPointF(range.right(), middle));
  for (const double end : {range.left(), range.right()}) {
    painter.drawLine(QPointF(end, middle - reach), QPointF(end, middle + reach));
  }
}

void Annotations::paint_bands(QPainter& painter) const {
  for (const Band& band : spec_.bands) {
    QRectF rect = strip(band.low, band.high);
    QColor tint = band.colour;
    tint.setAlphaF(0.2F);
    painter.fillRect(rect, tint);
    rect.setHeight(QFontMetricsF(font_).height() + 4);
    if (QFontMetricsF(font_).horizontalAdvance(band.name) < rect.width() + 8) {
      painter.drawText(rect, Qt::AlignCenter | Qt::TextDontClip, band.name);
    }
  }
}

void Annotations::paint_map(QPainter& painter) const {
  const double height =
      plot_.height() / static_cast<double>(std::max<Index>(1, spec_.map.rows.size()));
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing, false);  // It would leave seams between cells.
  for (const HeatMap::Cell& cell : spec_.map.cells) {
    QRectF rect = strip(static_cast<double>(cell.steps.begin), static_cast<double>(cell.steps.end));
    if (rect.width() <= 0) continue;
    // A probe of the last step must still show.
    rect.setLeft(std::max(plot_.left(), std::min(rect.left(), rect.right() - 3)));
    rect = {rect.left(), plot_.top() + cell.row * height,
            rect.width() - (spec_.x_ticks.empty() ? 0 : 1), height - (height > 8 ? 1 : 0)};
    painter.fillRect(rect, cell.colour);
    if (cell.text.isEmpty()) continue;
    QFont font = font_;
    const double fit =
        std::min(rect.height() / 1.2 / font_.pixelSize(),
                 (rect.width() - 4) / QFontMetricsF(font_).horizontalAdvance(cell.text));
    if (fit < 0.55) continue;  // Hovering shows it.
    font.setPixelSize(static_cast<int>(font_.pixelSize() * std::min(1.0, fit)));
    painter.setFont(font);
    painter.setPen(Theme{qGray(cell.colour.rgb()) < 120}.ink());
    painter.drawText(rect, Qt::AlignCenter | Qt::TextDontClip, cell.text);
  }
  painter.restore();
}

void Annotations::paint_legend(QPainter& painter) const {
  for (std::size_t number = 0; number < legend_.size(); ++number) {
    const LegendEntry& entry = spec_.legend[number];
    const QRectF rect = legend_[number];
    const double strength = entry.dimmed ? 0.35 : 1;
    const double side = 0.75 * legend_font_.pixelSize();
    const QRectF cell(rect.left(), rect.center().y() - side / 2, symbol_width() - side / 2, side);
    paint_symbol(painter, entry.symbol, theme_.faded(entry.colour, strength), cell);
    if (entry.marker)
      paint_marker(painter, *entry.marker, theme_.faded(entry.colour, strength), cell);
    QFont font = legend_font_;
    font.setStrikeOut(entry.dimmed);
    painter.setFont(font);
    painter.setPen(theme_.faded(theme_.ink(), strength));
    draw_line_of_text(painter, rect.adjusted(symbol_width(), 0, 0, 0), entry.text);
  }
  if (legend_.empty() || legend_.size() == spec_.legend.size()) return;
  painter.setFont(legend_font_);
  painter.setPen(theme_.muted_ink());
  draw_line_of_text(painter,
                    {edge, legend_.back().bottom(), size_.width(), legend_.back().height()},
                    QString("and %1 more").arg(spec_.legend.size() - legend_.size()));
}

void Annotations::paint_bar_label(QPainter& painter, const Bar& bar, QRectF rect) const {
  const double room = plot_.height() / static_cast<double>(bars_.size()) - rect.height();
  QFont font = font_;
  font.setPixelSize(std::clamp(static_cast<int>(room / 1.2), 7, std::max(7, font_.pixelSize())));
  const auto spare = [&] {
    const QFontMetricsF metrics(font);
    return plot_.width() - 14 - 0.6 * metrics.height() -
           metrics.horizontalAdvance(bar.source.run + bar.value_text);
  };
  // Smaller type, and then a line of its own, before the run's name is cut short.
  const int min_pixels = std::max(9, font.pixelSize() * 3 / 4);
  while (spare() < 0 && font.pixelSize() > min_pixels) font.setPixelSize(font.pixelSize() - 1);
  const QFontMetricsF metrics(font);
  const bool takes_two_lines = spare() < 0 && room >= 2 * metrics.height();
  const double height = std::min(room, metrics.height() + (takes_two_lines ? 0 : 4));
  QRectF line(plot_.left() + 4, rect.top() - height, plot_.width() - 4, height);
  painter.setFont(font);
  painter.setPen(theme_.ink());
  draw_line_of_text(painter, line, bar.value_text, Qt::AlignRight);
  takes_two_lines ? line.translate(0, -height)
                  : line.adjust(0, 0, -metrics.horizontalAdvance(bar.value_text) - 6, 0);
  const double dot = metrics.height() * 0.3;
  draw_line_of_text(painter, line.adjusted(2 * dot + 4, 0, 0, 0), bar.source.run);
  painter.setPen(Qt::NoPen);
  painter.setBrush(bar.colour);
  painter.drawEllipse(QPointF(line.left() + dot, line.center().y()), dot, dot);
}

void Annotations::paint_symbol(QPainter& painter, Symbol symbol, const QColor& colour,
                               QRectF cell) const {
  const QPointF centre = cell.center();
  const double reach = cell.height() / 2;
  const QPointF up(0, -reach);
  const QPointF right(reach, 0);
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  switch (symbol) {
    case Symbol::Line:
      painter.drawRect(QRectF(cell.left(), centre.y() - 1.5, cell.width(), 3));
      break;
    case Symbol::DashedLine:
      for (const double left : {cell.left(), cell.right() - 6}) {
        painter.drawRect(QRectF(left, centre.y() - 1.5, 6, 3));
      }
      break;
    case Symbol::Box: painter.drawRect(cell); break;
    case Symbol::Dot: painter.drawEllipse(centre, reach, reach); break;
    case Symbol::HatchedBox:
      painter.drawRect(cell);
      paint_hatching(painter, cell);
      break;
    case Symbol::Triangle:
      painter.drawPolygon(QPolygonF({centre + up, centre - up + right, centre - up - right}));
      break;
    case Symbol::Diamond:
      painter.drawPolygon(QPolygonF({centre + up, centre + right, centre - up, centre - right}));
      break;
  }
}

void Annotations::paint_marker(QPainter& painter, int marker, const QColor& colour,
                               QRectF cell) const {
  using enum Marker::Shape;
  const auto [shape, is_hollow] = marker_of(marker);
  const int corners = shape == Circle     ? 20
                      : shape == Star     ? 10
                      : shape == Pentagon ? 5
                      : shape == Triangle ? 3
                                          : 4;
  QPolygonF outline;
  for (int corner = 0; corner < corners; ++corner) {
    const double angle = 2 * std::numbers::pi * (corner + (shape == Square ? 0.5 : 0)) / corners;
    const double reach = shape == Star     ? (corner % 2 == 0 ? 0.8 : 0.35)
                         : shape == Circle ? 0.45
                                           : 0.58;
    outline.push_back(cell.center() +
                      reach * cell.height() * QPointF(std::sin(angle), -std::cos(angle)));
  }
  painter.setPen(is_hollow ? QPen(colour, cell.height() / 7) : QPen(Qt::NoPen));
  painter.setBrush(is_hollow ? theme_.paper() : colour);
  painter.drawPolygon(outline);
}

// Lines, not a pattern brush, which would be a bitmap in a PDF.
void Annotations::paint_hatching(QPainter& painter, QRectF rect) const {
  constexpr double spacing = 7;
  painter.setPen(QPen(theme_.paper(), 1.5));
  for (int line = 1; line * spacing < rect.width() + rect.height(); ++line) {
    const double reach = line * spacing;
    const double across = std::min(reach, rect.width());
    const double down = std::min(reach, rect.height());
    painter.drawLine(rect.topLeft() + QPointF(across, reach - across),
                     rect.topLeft() + QPointF(reach - down, down));
  }
}

}  // namespace mantissa::ui
