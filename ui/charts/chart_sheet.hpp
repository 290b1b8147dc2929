// Charts and their caption, laid out for paper, to be painted on anything.
#pragma once

#include <QByteArray>
#include <QFont>
#include <QGraphicsScene>
#include <QPaintDevice>
#include <QPainter>
#include <QRectF>
#include <QSize>
#include <QSizeF>
#include <QString>

#include <vector>

#include "ui/charts/chart_export.hpp"
#include "ui/charts/figure.hpp"

namespace mantissa::ui {

std::vector<ChartSpec> specs_of(const RunSet& runs, const ExportRequest& request);

/// Its size follows from the preset and the shape alone, so text keeps its proportion at any size
/// in pixels.
class ChartSheet {
 public:
  static constexpr int dots_per_inch = 96;

  ChartSheet(const RunSet& runs, const ExportRequest& request);

  QSize size() const { return size_; }
  const QString& title() const { return title_; }
  const QString& caption() const { return caption_; }
  bool is_empty() const { return is_empty_; }

  void paint(QPainter& painter, QRectF target);
  void paint(QPaintDevice& device, QSizeF target);
  QByteArray to_svg();

 private:
  void add_metrics(std::vector<ChartSpec> specs, const ExportRequest& request);

  QString title_, caption_;
  QSize size_;
  Lettering lettering_;
  QFont caption_font_;
  QRectF caption_rect_;
  QGraphicsScene scene_;
  bool is_empty_ = true;
};

}  // namespace mantissa::ui
