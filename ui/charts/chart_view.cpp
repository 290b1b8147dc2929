#include "ui/charts/chart_view.hpp"

#include <QMouseEvent>
#include <QRubberBand>
#include <QToolButton>
#include <QToolTip>

#include <cmath>

#include "ui/charts/annotations.hpp"
#include "ui/charts/figure.hpp"
#include "ui/charts/hover_text.hpp"

namespace mantissa::ui {

ChartView::ChartView(QWidget* parent)
    : QGraphicsView(parent),
      default_font_pixels_(QFontInfo(font()).pixelSize()),
      figure_(new Figure(Medium::Screen, {default_font_pixels_})),
      band_(new QRubberBand(QRubberBand::Rectangle, this)),
      reset_(new QToolButton(this)),
      cursor_line_(new QWidget(this)) {
  setScene(new QGraphicsScene(this));
  scene()->setItemIndexMethod(QGraphicsScene::NoIndex);
  scene()->addItem(figure_);
  setRenderHint(QPainter::Antialiasing);
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setViewportUpdateMode(FullViewportUpdate);
  setInteractive(false);
  setMinimumSize(230, 240);
  viewport()->setMouseTracking(true);
  viewport()->setBackgroundRole(QPalette::Window);

  reset_->setObjectName("reset_zoom");
  reset_->setText("Reset zoom");
  reset_->setToolTip("Show all the data again. A double click or Esc does the same.");
  reset_->hide();
  connect(reset_, &QToolButton::clicked, this, &ChartView::reset_zoom);

  cursor_line_->setAttribute(Qt::WA_TransparentForMouseEvents);
  cursor_line_->setBackgroundRole(QPalette::Highlight);
  cursor_line_->setAutoFillBackground(true);
  cursor_line_->hide();
}

const Zoom& ChartView::zoom() const {
  return figure_->current_zoom();
}

void ChartView::show_chart(ChartSpec spec, Theme theme) {
  const ChartSpec& old = figure_->spec();
  const bool same_x = spec.x_title == old.x_title;
  const bool same_y = spec.y_title == old.y_title;
  setAccessibleName(spec.title);
  figure_->set_spec(std::move(spec), theme);
  if (zoom().is_active() && !(same_x && same_y)) {
    set_zoom({same_x ? zoom().x : std::nullopt, std::nullopt});
  }
}

// Larger type is for a projector, where lines must be thicker still.
void ChartView::changeEvent(QEvent* event) {
  QGraphicsView::changeEvent(event);
  if (event->type() != QEvent::FontChange) return;
  const int pixels = QFontInfo(font()).pixelSize();
  figure_->set_lettering(
      {pixels, std::pow(static_cast<double>(pixels) / default_font_pixels_, 1.5)});
  figure_->redraw();
}

bool ChartView::viewportEvent(QEvent* event) {
  // The scene would answer with an empty tooltip, and so hide the values.
  return event->type() == QEvent::ToolTip || QGraphicsView::viewportEvent(event);
}

void ChartView::resizeEvent(QResizeEvent* event) {
  QGraphicsView::resizeEvent(event);
  setSceneRect(viewport()->rect());
  figure_->setMinimumSize(1, 1);
  figure_->resize(viewport()->size());
  figure_->redraw();
  reset_->adjustSize();
  reset_->move(width() - reset_->width() - 4, 3);
}

void ChartView::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return;
  if (const int run = figure_->annotations().run_at(event->position()); run != no_run) {
    Q_EMIT legend_clicked(run);
  } else if (is_on_plot(event->pos())) {
    drag_start_ = event->pos();
  }
}

void ChartView::mouseMoveEvent(QMouseEvent* event) {
  if (!drag_start_) {
    hover(event->pos());
    return;
  }
  cursor_line_->hide();
  band_->setGeometry(QRect(*drag_start_, event->pos()).normalized() & figure_->plotArea().toRect());
  band_->show();
}

void ChartView::mouseReleaseEvent(QMouseEvent* event) {
  constexpr int min_drag = 8;
  band_->hide();
  if (!drag_start_) return;
  const QRectF box = QRectF(*drag_start_, event->pos()).normalized() & figure_->plotArea();
  drag_start_.reset();
  if (box.width() < min_drag) {
    Q_EMIT clicked(figure_->to_axes(event->position()));
    return;
  }
  const QPointF low = figure_->to_axes(box.bottomLeft());
  const QPointF high = figure_->to_axes(box.topRight());
  // A flat drag chooses steps only, and the other axis fits what they hold.
  zoom_to({low.x(), high.x()},
          box.height() < min_drag ? std::nullopt : std::optional(Interval{low.y(), high.y()}));
}

void ChartView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (is_on_plot(event->pos())) {
    reset_zoom();
  } else {
    mousePressEvent(event);
  }
}

void ChartView::wheelEvent(QWheelEvent* event) {
  if (!is_on_plot(event->position().toPoint())) return;
  scale_x(std::pow(0.8, event->angleDelta().y() / 120.0),
          figure_->plot().x.fraction(figure_->to_axes(event->position()).x()));
}

void ChartView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: scale_x(0.7, 0.5); break;
    case Qt::Key_Minus: scale_x(1 / 0.7, 0.5); break;
    case Qt::Key_Left: pan_x(-0.2); break;
    case Qt::Key_Right: pan_x(0.2); break;
    case Qt::Key_Escape: reset_zoom(); break;
    default: event->ignore();
  }
}

void ChartView::leaveEvent(QEvent* /*event*/) {
  cursor_line_->hide();
}

bool ChartView::is_on_plot(QPoint position) const {
  return !figure_->spec().is_empty() && figure_->plotArea().contains(position);
}

void ChartView::set_zoom(const Zoom& zoom) {
  figure_->set_zoom(zoom);
  reset_->setVisible(zoom.is_active());
}

void ChartView::zoom_to(Interval x, std::optional<Interval> y) {
  const Interval full = full_x_range(figure_->spec());
  if (!figure_->spec().bars.empty()) {
    // Bars start at zero, or their lengths would lie.
    const double end = std::max(x.high, full.high * 1e-4);
    set_zoom(end < full.high ? Zoom{Interval{0, end}} : Zoom{});
    return;
  }
  const double size = std::clamp(x.size(), std::min(2.0, full.size() / 2), full.size());
  const double low = std::clamp(x.low, full.low, full.high - size);
  if (y && y->size() < 1e-8 * std::max(std::abs(y->low), 1e-280)) y = zoom().y;
  set_zoom({size < full.size() ? std::optional(Interval{low, low + size}) : std::nullopt, y});
}

void ChartView::scale_x(double factor, double fixed_fraction) {
  if (figure_->spec().is_empty()) return;
  if (!figure_->spec().bars.empty()) fixed_fraction = 0;
  const Interval x = figure_->plot().x;
  const double low = x.at(fixed_fraction * (1 - factor));
  zoom_to({low, low + factor * x.size()}, std::nullopt);
}

void ChartView::pan_x(double fraction) {
  const Interval x = figure_->plot().x;
  if (zoom().x) zoom_to({x.at(fraction), x.at(1 + fraction)}, zoom().y);
}

void ChartView::hover(QPoint position) {
  const QRect area = figure_->plotArea().toRect();
  const bool on_legend = figure_->annotations().run_at(position) != no_run;
  QStringList lines;
  if (on_legend) {
    lines.push_back("Click to hide or show this run.");
  } else if (is_on_plot(position)) {
    lines = values_at(figure_->spec(), figure_->to_axes(position),
                      3 * figure_->plot().x.size() / area.width());
  }
  viewport()->setCursor(on_legend ? Qt::PointingHandCursor : Qt::ArrowCursor);
  cursor_line_->setGeometry(position.x(), area.top(), 1, area.height());
  cursor_line_->setVisible(is_on_plot(position) && figure_->spec().bars.empty());
  if (constexpr int max_lines = 30; lines.size() > max_lines)
    lines = lines.mid(0, max_lines) << QString("and %1 more").arg(lines.size() - max_lines);
  if (lines.empty()) {
    QToolTip::hideText();
  } else {
    QToolTip::showText(mapToGlobal(position),
                       "<p style='white-space:pre'>" + lines.join('\n').toHtmlEscaped() + "</p>",
                       this);
  }
}

}  // namespace mantissa::ui
