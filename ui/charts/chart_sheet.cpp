#include "ui/charts/chart_sheet.hpp"

#include <QBuffer>
#include <QFontMetricsF>
#include <QMarginsF>
#include <QRect>
#include <QRegularExpression>
#include <QStringList>
#include <QSvgGenerator>
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <string>

#include "core/base/text.hpp"
#include "core/planner/capacity_text.hpp"
#include "ui/charts/drawn_spec.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

constexpr double sheet_margin = 10;
/// A caption that named more would leave no room for the charts.
constexpr std::size_t max_endings = 6;

QString caption_of(const RunSet& runs, const ExportRequest& request) {
  const ChartId kind = request.charts.front();
  if (kind->subject == Chart::Subject::Capacity)
    return runs.plan ? to_qt(caption_for(*runs.plan)) : "";
  if (kind->subject == Chart::Subject::Tuning) {
    if (!runs.tuning) return {};
    return to_qt(runs.tuning->conclusion + " Model: " + runs.tuning->settings.model +
                 ". Measured on " + runs.tuning->device + ".");
  }
  const bool is_of_one = runs.size() > 0 && kind->subject == Chart::Subject::Probes;
  std::vector<const RunRecord*> shown;
  std::vector<std::string> endings;
  bool emulated = false;
  std::vector<int> numbers;
  for (int run = 0; run < runs.size(); ++run) {
    if (is_of_one ? run == probed_run(runs, request.options) : !runs.is_hidden(run))
      numbers.push_back(run);
  }
  for (const int run : numbers) {
    const RunSummary& summary = shown.emplace_back(&runs[run])->summary;
    emulated = emulated || (runs[run].emulated && kind->subject == Chart::Subject::Runs);
    if (summary.status == Status::Finished) continue;
    endings.push_back(fmt::format(" {}: {} at step {}.", runs.comparisons()[run].label,
                                  to_text(summary.status), summary.metrics.steps));
  }
  if (endings.size() > max_endings)
    endings = {fmt::format(" {} of {} runs did not finish.", endings.size(), shown.size())};
  return to_qt(caption_for(shown) + join(endings, "") +
               (emulated ? " " + std::string(emulation_note) : ""));
}

QSize sheet_size(const ExportRequest& request) {
  const QSizeF shape = request.size_or_default();
  const bool is_single = request.charts.size() == 1;
  if (request.preset == ExportPreset::Column || request.preset == ExportPreset::Report) {
    const double inches = request.preset == ExportPreset::Column ? 3.4 : 7;
    return (shape * (inches * ChartSheet::dots_per_inch / shape.width())).toSize();
  }
  const double area = request.preset == ExportPreset::Slide
                          ? (is_single ? 1024.0 * 576 : 1280.0 * 720)
                          : (is_single ? 760.0 * 480 : 1360.0 * 560);
  return (shape * std::sqrt(area / shape.width() / shape.height())).toSize();
}

Lettering lettering_for(ExportPreset preset) {
  constexpr std::array all{Lettering{14, 1}, Lettering{10, 0.7}, Lettering{19, 1.6},
                           Lettering{12, 0.9}};
  return all.at(static_cast<std::size_t>(preset));
}

}  // namespace

std::vector<ChartSpec> specs_of(const RunSet& runs, const ExportRequest& request) {
  std::vector<ChartSpec> specs;
  for (const ChartId kind : request.charts) {
    ChartSpec& spec = specs.emplace_back(chart_of(kind, runs, request.options, Theme{}));
    std::erase_if(spec.legend, [](const LegendEntry& entry) { return entry.dimmed; });
    const bool explains =
        kind->subject == Chart::Subject::Probes || request.options.loss == LossView::Difference;
    if (runs.visible().empty() || !explains) {
      spec.placeholder = "There is nothing to draw.";
    }
  }
  return specs;
}

ChartSheet::ChartSheet(const RunSet& runs, const ExportRequest& request)
    : caption_(request.preset == ExportPreset::Report ? "" : as_line(caption_of(runs, request))),
      size_(sheet_size(request)),
      lettering_(lettering_for(request.preset)) {
  request.check_size();
  caption_font_.setPixelSize(
      qRound(lettering_.font_pixels * (request.preset == ExportPreset::Slide ? 0.7 : 0.84)));
  caption_font_.setHintingPreference(QFont::PreferNoHinting);
  caption_rect_ =
      QRectF({}, size_).adjusted(sheet_margin + 10, 0, -sheet_margin - 10, -sheet_margin);
  const QRectF needed =
      QFontMetricsF(caption_font_).boundingRect(caption_rect_, Qt::TextWordWrap, caption_);
  caption_rect_.setTop(caption_rect_.bottom() - (caption_.isEmpty() ? 0 : needed.height() + 4));
  add_metrics(specs_of(runs, request), request);
}

void ChartSheet::paint(QPainter& painter, QRectF target) {
  painter.save();
  painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
  painter.translate(target.topLeft());
  painter.scale(target.width() / size_.width(), target.height() / size_.height());
  const QRectF whole({}, size_);
  painter.fillRect(whole, Theme{}.paper());
  scene_.render(&painter, whole, whole);
  painter.setFont(caption_font_);
  painter.setPen(Theme{}.muted_ink());
  painter.drawText(caption_rect_, Qt::TextWordWrap | Qt::AlignBottom | Qt::TextDontClip, caption_);
  painter.restore();
}

void ChartSheet::paint(QPaintDevice& device, QSizeF target) {
  QPainter painter(&device);
  if (!painter.isActive()) throw std::runtime_error("Qt cannot draw the chart. Lower its size.");
  paint(painter, {{}, target});
}

QByteArray ChartSheet::to_svg() {
  QBuffer output;
  QSvgGenerator svg;
  svg.setOutputDevice(&output);
  svg.setResolution(dots_per_inch);
  svg.setSize(size_);
  svg.setViewBox(QRect({}, size_));
  // Only from 6.5 on does the generator escape these, so nothing that needs it goes in.
  svg.setTitle(QString(title_).remove(QRegularExpression("[<>&]")));
  svg.setDescription("Drawn by Mantissa " MANTISSA_VERSION);
  paint(svg, size_);
  return output.data();
}

void ChartSheet::add_metrics(std::vector<ChartSpec> specs, const ExportRequest& request) {
  const QRectF room(sheet_margin, sheet_margin, size_.width() - 2 * sheet_margin,
                    caption_rect_.top() - sheet_margin - 4);
  const bool in_a_row = room.width() > room.height() * 1.3;
  const auto count = static_cast<double>(specs.size());
  QRectF cell = room;
  cell.setSize(in_a_row ? QSizeF(room.width() / count, room.height())
                        : QSizeF(room.width(), room.height() / count));
  std::vector<Figure*> figures;
  QMarginsF widest;
  QStringList titles;
  for (std::size_t chart = 0; chart < specs.size(); ++chart) {
    Figure* figure = figures.emplace_back(new Figure(Medium::File, lettering_));
    scene_.addItem(figure);
    figure->setMinimumSize(1, 1);
    figure->setGeometry(cell);
    cell.translate(in_a_row ? cell.width() : 0, in_a_row ? 0 : cell.height());
    titles.push_back(specs[chart].title);
    is_empty_ = is_empty_ && specs[chart].is_empty();
    figure->set_zoom(request.zooms.at(request.charts[chart].row()));
    figure->set_spec(std::move(specs[chart]), Theme{});
    widest = widest | figure->text_margins();
  }
  title_ = as_line(titles.join(", "));
  if (!in_a_row) return;
  if (widest.bottom() > cell.height() / 6) widest.setBottom(0);  // Not worth the blank space.
  for (Figure* figure : figures) figure->set_min_text_margins(widest);
}

}  // namespace mantissa::ui
