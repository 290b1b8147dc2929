#include "ui/pages/model_picture.hpp"

#include <QHelpEvent>
#include <QPainter>
#include <QPainterPath>
#include <QToolTip>

#include "core/base/text.hpp"
#include "ui/charts/theme.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

/// A bare number says nothing without the kind of its layer.
QString box_name(const MappedLayer& layer) {
  QString kind = to_qt(layer.name).section(" (", -1).remove(')');
  if (layer.short_name.empty()) return kind;
  const bool is_number = layer.short_name.find_first_not_of("0123456789") == std::string::npos;
  return to_qt(layer.short_name) + (is_number ? " " + kind : "");
}

void paint_arrow_head(QPainter& painter, QPointF tip, QPointF along) {
  const QPointF across(-along.y(), along.x());
  painter.drawLine(tip, tip - 4 * along + 3 * across);
  painter.drawLine(tip, tip - 4 * along - 3 * across);
}

}  // namespace

QString description_of(const MappedLayer& layer) {
  return QString("%1: output %2, %3%4, %5")
      .arg(to_qt(layer.name), to_qt(layer.output),
           layer.parameters > 0 ? to_qt(counted(layer.parameters, "weight")) + ", " : "",
           to_qt(info(layer.format).title()), to_qt(bytes_text(layer.bytes)));
}

ModelPicture::ModelPicture() {
  setObjectName("model_picture");
  setAccessibleName("The model's layers. The arrow keys choose one");
  setFocusPolicy(Qt::StrongFocus);
}

void ModelPicture::show_layers(std::vector<MappedLayer> layers, std::vector<LayerPaint> paints,
                               int selected) {
  layers_ = std::move(layers);
  paints_ = std::move(paints);
  selected_ = selected;
  if (selected >= 0) setAccessibleDescription(description_of(layers_[selected]));
  std::tie(boxes_, frames_) = arranged(width());
  setMinimumHeight(frames_.empty() ? 0 : qRound(frames_.back().rect.bottom()) + 2);
  update();
}

std::pair<std::vector<ModelPicture::Box>, std::vector<ModelPicture::Frame>> ModelPicture::arranged(
    int width) const {
  const QFontMetricsF metrics(scaled(font(), 0.9));
  const double gap = em(1.1);
  const double right = width - usual_gap - 2;
  std::vector<Box> boxes;
  std::vector<Frame> frames;
  QPointF next;
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    const QString module = to_qt(layers_[layer].module);
    if (frames.empty() || frames.back().name != module) {
      const double top = frames.empty() ? 1 : frames.back().rect.bottom() + gap;
      frames.push_back({{1, top, width - 2.0, 0}, module});
      next = {gap + tight_gap, top + (module.isEmpty() ? 0 : metrics.height()) + gap};
    }
    const QString name = box_name(layers_[layer]);
    const double text =
        std::max(metrics.horizontalAdvance(name), metrics.horizontalAdvance(paints_[layer].value));
    const QSizeF size(std::min(std::max<double>(em(2.6), text) + em(0.9), right - gap - tight_gap),
                      2 * metrics.height() + 6);
    if (next.x() + size.width() > right && next.x() > gap + tight_gap)
      next = {gap + tight_gap, next.y() + size.height() + gap};
    boxes.push_back({{next, size}, name});
    next.rx() += size.width() + gap;
    frames.back().rect.setBottom(next.y() + size.height() + usual_gap);
  }
  return {boxes, frames};
}

int ModelPicture::heightForWidth(int width) const {
  const std::vector<Frame> frames = arranged(width).second;
  return frames.empty() ? 0 : qRound(frames.back().rect.bottom()) + 2;
}

void ModelPicture::resizeEvent(QResizeEvent* /*event*/) {
  show_layers(std::move(layers_), std::move(paints_), selected_);
}

int ModelPicture::layer_at(QPointF position) const {
  const auto found =
      std::ranges::find_if(boxes_, [&](const Box& box) { return box.rect.contains(position); });
  return found == boxes_.end() ? -1 : static_cast<int>(found - boxes_.begin());
}

bool ModelPicture::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto& help = dynamic_cast<QHelpEvent&>(*event);
  const int layer = layer_at(help.pos());
  QToolTip::showText(help.globalPos(), layer < 0 ? "" : as_tooltip(description_of(layers_[layer])),
                     this);
  return true;
}

void ModelPicture::mousePressEvent(QMouseEvent* event) {
  if (const int layer = layer_at(event->position()); layer >= 0) Q_EMIT chosen(layer);
}

int ModelPicture::nearest_in_other_row(int direction) const {
  const QPointF from = boxes_[selected_].rect.center();
  int best = selected_;
  double least = std::numeric_limits<double>::infinity();
  for (int layer = 0; layer < std::ssize(boxes_); ++layer) {
    const QPointF offset = boxes_[layer].rect.center() - from;
    const double distance = 1e4 * std::abs(offset.y()) + std::abs(offset.x());
    if (offset.y() * direction <= 1 || distance >= least) continue;
    least = distance;
    best = layer;
  }
  return best;
}

void ModelPicture::keyPressEvent(QKeyEvent* event) {
  if (selected_ < 0) return;
  const int last = static_cast<int>(layers_.size()) - 1;
  switch (event->key()) {
    case Qt::Key_Left: Q_EMIT chosen(std::max(0, selected_ - 1)); break;
    case Qt::Key_Right: Q_EMIT chosen(std::min(last, selected_ + 1)); break;
    case Qt::Key_Up: Q_EMIT chosen(nearest_in_other_row(-1)); break;
    case Qt::Key_Down: Q_EMIT chosen(nearest_in_other_row(1)); break;
    case Qt::Key_Home: Q_EMIT chosen(0); break;
    case Qt::Key_End: Q_EMIT chosen(last); break;
    default: event->ignore();
  }
}

void ModelPicture::paintEvent(QPaintEvent* event) {
  const Theme theme = Theme::of(palette());
  const QRectF exposed = QRectF(event->rect()).adjusted(0, -em(2), 0, em(2));
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  for (const Frame& frame : frames_) {
    if (!frame.rect.intersects(exposed)) continue;
    paint_rounded(painter, frame.rect, theme.faded(theme.ink(), 0.03), theme.border());
    const QSizeF room(frame.rect.width() - 2 * usual_gap, 1.3 * em());
    Label::fitted(frame.name, emboldened(scaled(font(), 0.9)), theme.ink(), room, 0.5)
        .at(frame.rect.topLeft() + QPointF(usual_gap, tight_gap))
        .paint(painter);
  }
  for (std::size_t layer = 0; layer < boxes_.size(); ++layer) {
    if (!boxes_[layer].rect.intersects(exposed)) continue;
    paint_arrows(painter, layer);
    paint_box(painter, layer);
  }
}

// What comes from an earlier row or module enters at the left of the row.
void ModelPicture::paint_arrows(QPainter& painter, std::size_t layer) const {
  const QRectF own = boxes_[layer].rect;
  painter.setPen(QPen(Theme::of(palette()).muted_ink(), 1.2));
  painter.setBrush(Qt::NoBrush);
  const QPointF entry(tight_gap + 1, own.center().y());
  const bool begins_row = layer == 0 || boxes_[layer - 1].rect.top() != own.top();
  for (const std::size_t input : layers_[layer].inputs) {
    const QRectF other = boxes_[input].rect;
    const bool is_in_row = other.top() == own.top() && input < layer;
    if (begins_row || input + 1 == layer) {
      const QPointF tip(own.left() - 1, entry.y());
      painter.drawLine(begins_row ? entry : QPointF(other.right(), entry.y()), tip);
      paint_arrow_head(painter, tip, {1, 0});
      continue;
    }
    const double lane = own.top() - em(is_in_row ? 0.55 : 0.8);
    const QPointF start =
        is_in_row ? QPointF(other.center().x(), other.top()) : entry + QPointF(2, 0);
    const QPointF tip(own.center().x(), own.top() - 1);
    painter.drawPolyline(QPolygonF({start, {start.x(), lane}, {tip.x(), lane}, tip}));
    paint_arrow_head(painter, tip, {0, 1});
  }
}

void ModelPicture::paint_box(QPainter& painter, std::size_t layer) const {
  const Theme theme = Theme::of(palette());
  const auto& [rect, name] = boxes_[layer];
  const LayerPaint& paint = paints_[layer];
  const QColor fill = paint.colour.isValid() ? paint.colour : theme.paper();
  paint_rounded(painter, rect, fill, theme.faded(theme.ink(), 0.3),
                layers_[layer].parameters > 0 ? 4 : 12);
  if (paint.is_at_fault || static_cast<int>(layer) == selected_) {
    const bool is_selected = static_cast<int>(layer) == selected_;
    painter.setPen(QPen(is_selected ? theme.accent() : theme.warning(), 2.5,
                        paint.is_at_fault ? Qt::DashLine : Qt::SolidLine));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(rect.adjusted(-2, -2, 2, 2), 6, 6);
  }
  const QColor ink = Theme{qGray(fill.rgb()) < 130}.ink();
  const QSizeF room(rect.width() - 4, rect.height() / 2);
  const double shift = paint.value.isEmpty() ? 0 : rect.height() / 4 - 1.5;
  Label::fitted(name, scaled(font(), 0.9), ink, room, 0.5)
      .centred_on(rect.center() - QPointF(0, shift))
      .paint(painter);
  Label::fitted(paint.value, emboldened(scaled(font(), 0.85)), ink, room, 0.5)
      .centred_on(rect.center() + QPointF(0, shift))
      .paint(painter);
}

LayerStrip::LayerStrip() {
  setAccessibleName("All layers at a glance");
  setToolTip("All the layers, from the input to the output. Click one to go to it.");
  setFixedHeight(18);
}

void LayerStrip::show_layers(std::vector<LayerPaint> paints, int selected) {
  paints_ = std::move(paints);
  selected_ = selected;
  update();
}

void LayerStrip::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme = Theme::of(palette());
  QPainter painter(this);
  const double step = width() / static_cast<double>(std::max<std::size_t>(1, paints_.size()));
  for (int layer = 0; layer < std::ssize(paints_); ++layer) {
    const LayerPaint& paint = paints_[layer];
    painter.fillRect(QRectF(layer * step, 0, step - (step > 4 ? 1 : 0), height() - 5),
                     paint.is_at_fault        ? theme.warning()
                     : paint.colour.isValid() ? paint.colour
                                              : theme.faded(theme.ink(), 0.05));
  }
  if (selected_ >= 0)
    painter.fillRect(QRectF(selected_ * step, height() - 3, std::max(3.0, step - 1), 3),
                     theme.accent());
}

void LayerStrip::mousePressEvent(QMouseEvent* event) {
  const auto count = static_cast<int>(paints_.size());
  if (count > 0) Q_EMIT chosen(std::clamp(event->pos().x() * count / width(), 0, count - 1));
}

}  // namespace mantissa::ui
