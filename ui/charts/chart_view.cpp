#include "ui/charts/chart_view.hpp"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>
#include <utility>

#include "ui/charts/hover_text.hpp"

namespace mantissa::ui {

void StepAxis::set_zoom(std::optional<Interval> zoom) {
  if (std::exchange(zoom_, zoom) != zoom) Q_EMIT zoomed();
}

void StepAxis::set_cursor(std::optional<double> step) {
  if (std::exchange(cursor_, step) != step) Q_EMIT cursor_moved();
}

ChartView::ChartView(StepAxis& steps) : steps_(steps) {
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setAccessibleName("Chart");
  connect(&steps, &StepAxis::cursor_moved, this, qOverload<>(&QWidget::update));
  connect(&steps, &StepAxis::zoomed, this, [this] {
    if (figure_.spec().is_over_steps() && isVisible()) arrange();
    Q_EMIT zoom_changed();
  });
}

Zoom ChartView::zoom() const {
  return figure_.spec().is_over_steps() ? Zoom{steps_.zoom(), zoom_.y} : zoom_;
}

QSize ChartView::minimumSizeHint() const {
  const int em = QFontInfo(font()).pixelSize();
  return {13 * em, 15 * em};
}

void ChartView::show_chart(ChartSpec spec) {
  if (spec.x_title != figure_.spec().x_title) zoom_ = {};
  if (spec.y_title != figure_.spec().y_title) zoom_.y.reset();
  setAccessibleName(spec.title + " chart");
  setAccessibleDescription(spec.is_empty() ? spec.placeholder : spec.subtitle);
  figure_.set_spec(std::move(spec));
  arrange();
  Q_EMIT zoom_changed();
}

// Larger type is for a projector, where lines must be thicker still.
void ChartView::arrange() {
  QFont type = font();
  type.setPixelSize(QFontInfo(type).pixelSize());
  const double weight = std::max(1.0, std::pow(type.pixelSize() / 13.0, 1.3));
  figure_.arrange(size(), zoom(), {type, weight, Theme::of(palette()), Medium::Screen});
  picture_ = {};
  update();
}

void ChartView::changeEvent(QEvent* event) {
  QWidget::changeEvent(event);
  if (event->type() == QEvent::FontChange && isVisible()) arrange();
}

void ChartView::resizeEvent(QResizeEvent* /*event*/) {
  arrange();
}

void ChartView::showEvent(QShowEvent* /*event*/) {
  arrange();
}

void ChartView::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme = Theme::of(palette());
  if (picture_.size() != size() * devicePixelRatioF()) {
    picture_ = QPixmap(size() * devicePixelRatioF());
    picture_.setDevicePixelRatio(devicePixelRatioF());
    picture_.fill(theme.paper());
    QPainter painter(&picture_);
    figure_.paint(painter);
  }
  QPainter painter(this);
  painter.drawPixmap(0, 0, picture_);
  const std::vector<Panel>& panels = figure_.layout().panels;
  if (panels.empty()) return;
  painter.setPen(theme.accent());
  if (const std::optional<double> step = steps_.cursor(); drag_start_) {
    painter.drawRect(dragged_box());
  } else if (step && figure_.spec().is_over_steps() && panels.front().plot.x.contains(*step)) {
    const double x = panels.front().from_axes({*step, 0}).x();
    painter.drawLine(QPointF(x, panels.front().area.top()),
                     QPointF(x, panels.back().area.bottom()));
  }
  if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange))
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

const Panel* ChartView::panel_at(QPointF position) const {
  const FigureLayout& layout = figure_.layout();
  for (const Panel& panel : layout.panels) {
    if (panel.area.contains(position)) return &panel;
  }
  return layout.events.contains(position) ? layout.panels.data() : nullptr;
}

QRectF ChartView::dragged_box() const {
  const Panel* panel = drag_start_ ? panel_at(*drag_start_) : nullptr;
  if (panel == nullptr || !drag_start_) return {};
  const QRectF area = panel->area;
  const auto inside = [&](QPointF point) {
    return QPointF(std::clamp(point.x(), area.left(), area.right()),
                   std::clamp(point.y(), area.top(), area.bottom()));
  };
  return QRectF(inside(*drag_start_), inside(pointer_)).normalized();
}

void ChartView::mousePressEvent(QMouseEvent* event) {
  pointer_ = event->position();
  if (event->button() == Qt::LeftButton && panel_at(pointer_) != nullptr) drag_start_ = pointer_;
}

void ChartView::mouseMoveEvent(QMouseEvent* event) {
  pointer_ = event->position();
  drag_start_ ? update() : hover(pointer_);
}

void ChartView::mouseReleaseEvent(QMouseEvent* event) {
  constexpr int min_drag = 8;
  pointer_ = event->position();
  const QRectF box = dragged_box();
  const Panel* panel = drag_start_ ? panel_at(*drag_start_) : nullptr;
  drag_start_.reset();
  update();
  if (panel == nullptr) return;
  if (box.width() < min_drag) {
    Q_EMIT clicked(panel->to_axes(pointer_));
    return;
  }
  const QPointF low = panel->to_axes(box.bottomLeft());
  const QPointF high = panel->to_axes(box.topRight());
  // A flat drag chooses steps only, and the other axis fits what they hold.
  const bool has_y = box.height() >= min_drag && panel->spec == &figure_.spec();
  zoom_to({low.x(), high.x()}, has_y ? std::optional(Interval{low.y(), high.y()}) : std::nullopt);
}

void ChartView::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
  reset_zoom();
}

void ChartView::wheelEvent(QWheelEvent* event) {
  const Panel* panel = panel_at(event->position());
  event->setAccepted(panel != nullptr);
  if (panel == nullptr) return;
  scale_x(std::pow(0.8, event->angleDelta().y() / 120.0),
          panel->plot.x.fraction(panel->to_axes(event->position()).x()));
}

void ChartView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: scale_x(0.7, 0.5); break;
    case Qt::Key_Minus: scale_x(1 / 0.7, 0.5); break;
    case Qt::Key_Left: pan_x(-0.2); break;
    case Qt::Key_Right: pan_x(0.2); break;
    case Qt::Key_Escape:
      event->setAccepted(zoom().is_active());
      reset_zoom();
      break;
    default: event->ignore();
  }
}

void ChartView::leaveEvent(QEvent* /*event*/) {
  steps_.set_cursor(std::nullopt);
}

void ChartView::set_zoom(const Zoom& zoom) {
  const bool is_over_steps = figure_.spec().is_over_steps();
  const bool was_zoomed = this->zoom().is_active();
  zoom_ = zoom;
  if (is_over_steps && steps_.zoom() != zoom.x) {
    steps_.set_zoom(zoom.x);
  } else if (was_zoomed || zoom.is_active()) {
    arrange();
    Q_EMIT zoom_changed();
  }
}

void ChartView::zoom_to(Interval x, std::optional<Interval> y) {
  const Interval full = full_x_range(figure_.spec());
  if (!figure_.spec().bars.empty()) {
    // Bars start at zero, or their lengths would lie.
    const double end = std::max(x.high, full.high * 1e-4);
    set_zoom(end < full.high ? Zoom{Interval{0, end}} : Zoom{});
    return;
  }
  const double size = std::clamp(x.size(), std::min(2.0, full.size() / 2), full.size());
  const double low = std::clamp(x.low, full.low, std::max(full.low, full.high - size));
  if (y && y->size() < 1e-8 * std::max(std::abs(y->low), 1e-280)) y = zoom().y;
  if (!figure_.spec().map.cells.empty()) y.reset();
  set_zoom({size < full.size() ? std::optional(Interval{low, low + size}) : std::nullopt, y});
}

void ChartView::scale_x(double factor, double fixed_fraction) {
  if (figure_.layout().panels.empty()) return;
  if (!figure_.spec().bars.empty()) fixed_fraction = 0;
  const Interval x = figure_.layout().panels.front().plot.x;
  const double low = x.at(fixed_fraction * (1 - factor));
  zoom_to({low, low + factor * x.size()}, std::nullopt);
}

void ChartView::pan_x(double fraction) {
  if (const Zoom now = zoom(); now.x)
    zoom_to({now.x->at(fraction), now.x->at(1 + fraction)}, now.y);
}

void ChartView::hover(QPointF position) {
  const Panel* panel = panel_at(position);
  QStringList lines;
  std::optional<double> step;
  if (panel != nullptr) {
    const QPointF point = panel->to_axes(position);
    lines = values_at(*panel->spec, point, 3 * panel->plot.x.size() / panel->area.width());
    if (figure_.spec().is_over_steps()) step = point.x();
  }
  steps_.set_cursor(step);
  if (constexpr int max_lines = 30; lines.size() > max_lines)
    lines = lines.mid(0, max_lines) << QString("and %1 more").arg(lines.size() - max_lines);
  if (lines.empty()) {
    QToolTip::hideText();
  } else {
    QToolTip::showText(mapToGlobal(position.toPoint()),
                       "<p style='white-space:pre'>" + lines.join('\n').toHtmlEscaped() + "</p>",
                       this);
  }
}

}  // namespace mantissa::ui
