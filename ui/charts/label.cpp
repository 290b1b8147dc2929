#include "ui/charts/label.hpp"

#include <QFontMetricsF>
#include <QPainter>
#include <QTextLayout>

#include "core/base/user_text.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

QStringList broken_into_lines(const QString& text, const QFont& font, double width) {
  QTextOption option;
  option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  option.setUseDesignMetrics(font.hintingPreference() == QFont::PreferNoHinting);
  QTextLayout layout(text, font);
  layout.setTextOption(option);
  layout.beginLayout();
  QStringList lines;
  for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
    line.setLineWidth(std::max(1.0, width - 1));
    lines.push_back(text.mid(line.textStart(), line.textLength()).trimmed());
  }
  layout.endLayout();
  return lines;
}

}  // namespace

QString as_line(const QString& text) {
  return to_qt(one_line(text.toStdString()));
}

QFont scaled(QFont font, double factor) {
  font.setPixelSize(std::max(1, qRound(font.pixelSize() * factor)));
  return font;
}

QFont emboldened(QFont font) {
  font.setWeight(QFont::DemiBold);
  return font;
}

Label::Label(const QString& text, const QFont& font, const QColor& colour, double max_width,
             Qt::Alignment alignment)
    : font_(font), colour_(colour), alignment_(alignment) {
  if (text.isEmpty()) return;
  const QFontMetricsF metrics(font);
  lines_ = {as_line(text)};
  double widest = metrics.horizontalAdvance(lines_.front());
  if (widest > max_width) {
    lines_ = broken_into_lines(QString(lines_.front()), font, max_width);
    widest = 0;
    for (const QString& line : lines_) widest = std::max(widest, metrics.horizontalAdvance(line));
  }
  rect_ = {0, 0, widest, metrics.height() * static_cast<double>(lines_.size())};
}

Label Label::fitted(const QString& text, const QFont& font, const QColor& colour, QSizeF room,
                    double min_factor, Qt::Alignment alignment) {
  for (QFont own = font;; own.setPixelSize(own.pixelSize() - 1)) {
    Label label(text, own, colour, room.width(), alignment);
    if (label.fits(room) || own.pixelSize() - 1 < std::max(4.0, min_factor * font.pixelSize()))
      return label;
  }
}

Label& Label::at(QPointF top_left) {
  rect_.moveTopLeft(top_left);
  return *this;
}

Label& Label::centred_on(QPointF centre) {
  rect_.moveCenter(centre);
  return *this;
}

Label& Label::turned() {
  is_turned_ = true;
  rect_ = rect_.transposed();
  return *this;
}

void Label::paint(QPainter& painter) const {
  if (lines_.empty()) return;
  const QFontMetricsF metrics(font_);
  const double length = is_turned_ ? height() : width();
  painter.save();
  painter.setFont(font_);
  painter.setPen(colour_);
  painter.translate(is_turned_ ? rect_.bottomLeft() : rect_.topLeft());
  if (is_turned_) painter.rotate(-90);
  double baseline = metrics.ascent();
  for (const QString& line : lines_) {
    const double spare = lines_.size() == 1 ? 0 : length - metrics.horizontalAdvance(line);
    const double indent = alignment_ == Qt::AlignLeft    ? 0
                          : alignment_ == Qt::AlignRight ? spare
                                                         : spare / 2;
    painter.drawText(QPointF(indent, baseline), line);
    baseline += metrics.height();
  }
  painter.restore();
}

}  // namespace mantissa::ui
