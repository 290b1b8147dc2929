#include "ui/charts/chart_export.hpp"

#include <QBuffer>
#include <QClipboard>
#include <QFileInfo>
#include <QGraphicsScene>
#include <QGuiApplication>
#include <QPainter>
#include <QPdfWriter>
#include <QSaveFile>
#include <QSvgGenerator>
#include <cmath>

#include "core/base/error.hpp"
#include "core/plan/plan_text.hpp"
#include "ui/charts/chart_csv.hpp"
#include "ui/charts/figure.hpp"

namespace mantissa::ui {
namespace {

constexpr int dots_per_inch = 96;
constexpr int font_pixels = 14;

std::vector<ChartSpec> specs_of(const RunSet& runs, const ExportRequest& request) {
  std::vector<ChartSpec> specs;
  for (const ChartKind kind : request.charts) {
    ChartSpec& spec = specs.emplace_back(chart_of(kind, runs, request.options, Theme{}));
    std::erase_if(spec.legend, [](const LegendEntry& entry) { return entry.dimmed; });
    const bool explains = kind == ChartKind::HeatMap || kind == ChartKind::Histogram ||
                          request.options.loss == LossView::Difference;
    if (runs.visible().empty() || !explains) {
      spec.placeholder = "There is nothing to draw.";
    }
  }
  return specs;
}

QString caption_of(const RunSet& runs, const ExportRequest& request) {
  const ChartKind kind = request.charts.front();
  if (kind > ChartKind::Tuning)
    return runs.plan ? QString::fromStdString(caption_for(*runs.plan)) : "";
  if (kind == ChartKind::Tuning) {
    if (!runs.tuning) return {};
    return QString::fromStdString(runs.tuning->conclusion +
                                  " Model: " + runs.tuning->settings.model + ". Measured on " +
                                  runs.tuning->device + ".");
  }
  const bool is_of_one =
      runs.size() > 0 && (kind == ChartKind::HeatMap || kind == ChartKind::Histogram);
  std::vector<const RunRecord*> shown;
  std::string endings;
  bool emulated = false;
  for (const int run :
       is_of_one ? std::vector{probed_run(runs, request.options)} : runs.visible()) {
    const RunSummary& summary = shown.emplace_back(&runs[run])->summary;
    emulated = emulated || (runs[run].emulated && kind <= ChartKind::Speed);
    if (summary.status == Status::Finished) continue;
    endings += " " + runs.standings()[run].label + ": " + std::string(to_text(summary.status)) +
               " at step " + std::to_string(summary.figures.steps) + ".";
  }
  return QString::fromStdString(caption_for(shown) + endings +
                                (emulated ? " " + std::string(emulation_note) : ""));
}

/// The charts and their caption on one page. The page's area is fixed, so text keeps its
/// proportion at any size in pixels.
class Page {
 public:
  Page(const RunSet& runs, const ExportRequest& request) : caption_(caption_of(runs, request)) {
    const QSize pixels = request.size_or_default();
    request.check_size();
    const double area = request.charts.size() == 1 ? 760.0 * 480 : 1360.0 * 560;
    size_ = (QSizeF(pixels) * std::sqrt(area / pixels.width() / pixels.height())).toSize();
    caption_font_.setPixelSize(font_pixels - 2);
    caption_font_.setHintingPreference(QFont::PreferNoHinting);
    caption_rect_ = QRectF({}, size_).adjusted(margin + 10, 0, -margin - 10, -margin);
    const QRectF needed =
        QFontMetricsF(caption_font_).boundingRect(caption_rect_, Qt::TextWordWrap, caption_);
    caption_rect_.setTop(caption_rect_.bottom() - needed.height() - 4);
    add_figures(specs_of(runs, request), request);
  }

  QSize size() const { return size_; }
  const QString& title() const { return title_; }
  const QString& caption() const { return caption_; }

  void paint(QPaintDevice& device, QSizeF target) {
    QPainter painter(&device);
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    painter.scale(target.width() / size_.width(), target.height() / size_.height());
    const QRectF whole({}, size_);
    painter.fillRect(whole, Theme{}.paper());
    scene_.render(&painter, whole, whole);
    painter.setFont(caption_font_);
    painter.setPen(Theme{}.muted_ink());
    painter.drawText(caption_rect_, Qt::TextWordWrap | Qt::AlignBottom | Qt::TextDontClip,
                     caption_);
  }

 private:
  static constexpr double margin = 10;

  void add_figures(std::vector<ChartSpec> specs, const ExportRequest& request) {
    const QRectF room(margin, margin, size_.width() - 2 * margin, caption_rect_.top() - margin - 4);
    const bool in_a_row = room.width() > room.height() * 1.3;
    const auto count = static_cast<double>(specs.size());
    QRectF cell = room;
    cell.setSize(in_a_row ? QSizeF(room.width() / count, room.height())
                          : QSizeF(room.width(), room.height() / count));
    std::vector<Figure*> figures;
    QMarginsF widest;
    QStringList titles;
    for (std::size_t chart = 0; chart < specs.size(); ++chart) {
      Figure* figure = figures.emplace_back(new Figure(Medium::File, font_pixels));
      scene_.addItem(figure);
      figure->setMinimumSize(1, 1);
      figure->setGeometry(cell);
      cell.translate(in_a_row ? cell.width() : 0, in_a_row ? 0 : cell.height());
      titles.push_back(specs[chart].title);
      figure->set_zoom(request.zooms.at(static_cast<std::size_t>(request.charts[chart])));
      figure->set_spec(std::move(specs[chart]), Theme{});
      widest = widest | figure->text_margins();
    }
    title_ = titles.join(", ");
    if (!in_a_row) return;
    if (widest.bottom() > cell.height() / 6) widest.setBottom(0);  // Not worth the blank space.
    for (Figure* figure : figures) figure->set_least_text_margins(widest);
  }

  QString title_, caption_;
  QSize size_;
  QFont caption_font_;
  QRectF caption_rect_;
  QGraphicsScene scene_;
};

void write_svg(Page page, QIODevice& output) {
  QSvgGenerator svg;
  svg.setOutputDevice(&output);
  svg.setResolution(dots_per_inch);
  svg.setSize(page.size());
  svg.setViewBox(QRect({}, page.size()));
  // Before 6.5 the generator escapes neither, so the caption, which holds users' names, stays out.
  svg.setTitle(page.title());
  svg.setDescription("Drawn by Mantissa " MANTISSA_VERSION);
  page.paint(svg, page.size());
}

void write_pdf(Page page, QIODevice& output) {
  QPdfWriter pdf(&output);
  pdf.setTitle(page.title());
  pdf.setCreator("Mantissa " MANTISSA_VERSION);
  pdf.setResolution(dots_per_inch);
  pdf.setPageSize(
      QPageSize(QSizeF(page.size()) / dots_per_inch, QPageSize::Inch, {}, QPageSize::ExactMatch));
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
    write_svg(Page(runs, request), buffer);
  } else if (suffix == "pdf") {
    write_pdf(Page(runs, request), buffer);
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
  return charts.size() == 1 ? QSize(1600, 1000) : QSize(2400, 1000);
}

void ExportRequest::check_size() const {
  const QSize pixels = size_or_default();
  const int shorter = std::min(pixels.width(), pixels.height());
  const int longer = std::max(pixels.width(), pixels.height());
  if (shorter >= least_side && longer <= most_side && longer <= shorter * most_aspect) {
    return;
  }
  throw InputError(
      QString("A chart cannot be %1x%2. Use %3 to %4 pixels a side, and no side over %5 times "
              "the other.")
          .arg(pixels.width())
          .arg(pixels.height())
          .arg(least_side)
          .arg(most_side)
          .arg(most_aspect)
          .toStdString());
}

QImage export_image(const RunSet& runs, const ExportRequest& request) {
  Page page(runs, request);
  QImage image(request.size_or_default(), QImage::Format_ARGB32_Premultiplied);
  if (image.isNull())
    throw InputError("There is no memory for a picture so large. Lower its size.");
  image.fill(Theme{}.paper());
  page.paint(image, image.size());
  image.setText("Description", page.caption());
  return image.convertedTo(QImage::Format_RGB32);
}

void export_file(const RunSet& runs, const ExportRequest& request, const QString& path) {
  const QByteArray bytes = encoded(runs, request, path);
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
