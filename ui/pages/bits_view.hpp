// One number's bits in several formats, aligned at the start of the mantissa. A click flips a bit.
#pragma once

#include <QWidget>

#include <vector>

#include "core/numeric/format.hpp"

namespace mantissa::ui {

/// With enough digits to tell the format's neighbours apart.
QString stored_text(const FormatInfo& format, double value);

class BitsView final : public QWidget {
  Q_OBJECT

 public:
  BitsView();

  void show_number(double value, std::vector<Format> formats);
  Format chosen_format() const { return formats_.at(row_); }
  /// Bit 0 is the least significant. Empty for one that FP64 has no room to show.
  QRectF rect_of(int row, int bit) const;
  QSize minimumSizeHint() const override;

 Q_SIGNALS:
  void flipped(double value);
  void format_chosen();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  double cell_width() const;
  void paint_row(QPainter& painter, int row) const;
  void choose(int row, int bit);
  void flip();

  double value_ = 0;
  std::vector<Format> formats_;
  int row_ = 0;
  int bit_ = 0;
};

}  // namespace mantissa::ui
