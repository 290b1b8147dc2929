// Text that has been measured and wrapped, so that none of it is ever cut off or read as HTML.
#pragma once

#include <QColor>
#include <QFont>
#include <QRectF>
#include <QStringList>

class QPainter;

namespace mantissa::ui {

/// Without line breaks, and without control characters, which an SVG cannot hold.
QString as_line(const QString& text);

/// For a font whose size is in pixels.
QFont scaled(QFont font, double factor);
QFont emboldened(QFont font);

class Label {
 public:
  Label() = default;
  /// It breaks between words, and inside one that is longer than `max_width`.
  Label(const QString& text, const QFont& font, const QColor& colour, double max_width = 1e9,
        Qt::Alignment alignment = Qt::AlignLeft);
  /// In the largest type, down to `min_factor` times the font's, in which it fits the room.
  static Label fitted(const QString& text, const QFont& font, const QColor& colour, QSizeF room,
                      double min_factor, Qt::Alignment alignment = Qt::AlignLeft);

  QString text() const { return lines_.join(' '); }
  qsizetype line_count() const { return lines_.size(); }
  const QRectF& rect() const { return rect_; }
  double width() const { return rect_.width(); }
  double height() const { return rect_.height(); }
  bool fits(QSizeF room) const { return width() <= room.width() && height() <= room.height(); }

  Label& at(QPointF top_left);
  Label& centred_on(QPointF centre);
  /// It then reads upwards.
  Label& turned();

  void paint(QPainter& painter) const;

 private:
  QStringList lines_;
  QFont font_;
  QColor colour_;
  QRectF rect_;
  Qt::Alignment alignment_;
  bool is_turned_ = false;
};

}  // namespace mantissa::ui
