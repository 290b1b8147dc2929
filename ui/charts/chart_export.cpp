#include "ui/charts/chart_export.hpp"

#include <QBuffer>
#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QPainter>
#include <QPdfWriter>
#include <QSaveFile>

#include "core/base/error.hpp"
#include "ui/charts/chart_csv.hpp"
#include "ui/charts/chart_sheet.hpp"

namespace mantissa::ui {
namespace {

void write_pdf(ChartSheet page, QIODevice& output) {
  QPdfWriter pdf(&output);
  pdf.setTitle(page.title());
  pdf.setCreator("Mantissa " MANTISSA_VERSION);
  pdf.setResolution(ChartSheet::dots_per_inch);
  pdf.setPageSize(QPageSize(QSizeF(page.size()) / ChartSheet::dots_per_inch, QPageSize::Inch, {},
                            QPageSize::ExactMatch));
  pdf.setPageMargins({});
  page.paint(pdf, QSizeF(pdf.width(), pdf.height()));
}

QByteArray encoded(const RunSet& runs, const ExportRequest& request, const QString& path) {
  const QString suffix = QFileInfo(path).suffix().toLower();
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  if (suffix == "png") {
    export_image(runs, request).save(&buffer, "png");
  } else if (suffix == "svg") {
    return ChartSheet(runs, request).to_svg();
  } else if (suffix == "pdf") {
    write_pdf(ChartSheet(runs, request), buffer);
  } else if (suffix == "csv") {
    return QByteArray::fromStdString(charts_to_csv(specs_of(runs, request)));
  } else {
    throw InputError("Cannot tell the format of \"" + path.toStdString() +
                     "\". End its name with .png, .svg, .pdf or .csv.");
  }
  return buffer.data();
}

}  // namespace

QSize ExportRequest::size_or_default() const {
  if (size.isValid()) return size;
  if (preset == ExportPreset::Slide) return {1920, 1080};
  // At 300 dots an inch, one chart under another.
  if (preset == ExportPreset::Column) return {1020, 200 + 760 * static_cast<int>(charts.size())};
  return charts.size() == 1 ? QSize(1600, 1000) : QSize(2400, 1000);
}

void ExportRequest::check_size() const {
  const QSize pixels = size_or_default();
  const int shorter = std::min(pixels.width(), pixels.height());
  const int longer = std::max(pixels.width(), pixels.height());
  if (shorter >= min_side && longer <= max_side && longer <= shorter * max_aspect) {
    return;
  }
  throw InputError(
      QString("A chart cannot be %1x%2. Use %3 to %4 pixels a side, and no side over %5 times "
              "the other.")
          .arg(pixels.width())
          .arg(pixels.height())
          .arg(min_side)
          .arg(max_side)
          .arg(max_aspect)
          .toStdString());
}

QImage export_image(const RunSet& runs, const ExportRequest& request) {
  ChartSheet page(runs, request);
  QImage image(request.size_or_default(), QImage::Format_ARGB32_Premultiplied);
  if (image.isNull())
    throw InputError("There is no memory for a picture so large. Lower its size.");
  image.fill(Theme{}.paper());
  page.paint(image, image.size());
  image.setText("Description", page.caption());
  return image.convertedTo(QImage::Format_RGB32);
}

void export_file(const RunSet& runs, const ExportRequest& request, const QString& path) {
  save_whole(path, encoded(runs, request, path));
}

void save_whole(const QString& path, const QByteArray& bytes) {
  QSaveFile file(path);
  if (file.open(QIODevice::WriteOnly) && file.write(bytes) == bytes.size() && file.commit()) return;
  throw InputError(
      QString("Cannot write %1: %2. Choose a folder that exists, has room and may be written to.")
          .arg(path, file.errorString())
          .toStdString());
}

void export_to_clipboard(const RunSet& runs, const ExportRequest& request) {
  QGuiApplication::clipboard()->setImage(export_image(runs, request));
}

}  // namespace mantissa::ui
