// A report as pages of A4.
#pragma once

#include <QByteArray>
#include <QObject>
#include <QPainter>
#include <QRectF>
#include <QSizeF>
#include <QString>
#include <QTextDocument>
#include <QTextFormat>
#include <QTextObjectInterface>

#include "ui/report/report_text.hpp"

namespace mantissa::ui {

QByteArray report_to_pdf(const ReportText& report, const QString& style);

/// Lets a document's layout place the charts, which then paint themselves as vectors.
class ChartPainter final : public QObject, public QTextObjectInterface {
  Q_OBJECT
  Q_INTERFACES(QTextObjectInterface)

 public:
  static constexpr int object_type = QTextFormat::UserObject + 1;
  static constexpr int number_property = QTextFormat::UserProperty + 1;

  explicit ChartPainter(const ReportText& report) : report_(report) {}

  QSizeF intrinsicSize(QTextDocument* document, int position, const QTextFormat& format) override;
  void drawObject(QPainter* painter, const QRectF& rect, QTextDocument* document, int position,
                  const QTextFormat& format) override;

 private:
  const ReportText& report_;
};

}  // namespace mantissa::ui
