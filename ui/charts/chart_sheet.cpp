#include "ui/charts/chart_sheet.hpp"

#include <QBuffer>
#include <QFontDatabase>
#include <QPainter>
#include <QRegularExpression>
#include <QSvgGenerator>

#include <cmath>

#include "core/base/error.hpp"
#include "ui/charts/caption.hpp"
#include "ui/charts/symbols.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

QSizeF sheet_size(const ExportRequest& request) {
  const QSizeF shape = request.size_or_default().pixels();
  if (const std::optional<double> inches = request.width_in_inches())
    return shape * (*inches * ChartSheet::dots_per_inch / shape.width());
  const bool is_single = request.panel_count() == 1;
  const double area = request.preset == ExportPreset::Slide
                          ? (is_single ? 1024.0 * 576 : 1280.0 * 720)
                          : (is_single ? 760.0 * 480 : 1360.0 * 560);
  return shape * std::sqrt(area / shape.width() / shape.height());
}

FigureStyle print_style(const ExportRequest& request) {
  const auto [pixels, weight] = request.preset == ExportPreset::Report  ? std::pair(12, 0.9)
                                : request.preset == ExportPreset::Slide ? std::pair(19, 1.6)
                                : request.width_in_inches()             ? std::pair(10, 0.7)
                                                                        : std::pair(14, 1.0);
  // In pixels and unhinted, so that text takes the same room in any file.
  QFont font(QFontDatabase::systemFont(QFontDatabase::GeneralFont).family());
  font.setPixelSize(pixels);
  font.setHintingPreference(QFont::PreferNoHinting);
  return {font, weight, Theme{}, Medium::File};
}

std::optional<Interval> on_axis(const AxisRange& range, Scale scale, Interval whole) {
  if (!range.is_set()) return std::nullopt;
  const Interval shown{range.low ? to_axis(scale, *range.low) : whole.low,
                       range.high ? to_axis(scale, *range.high) : whole.high};
  if (std::isnan(shown.size()))
    throw InputError("A logarithmic axis cannot reach " + range.text() +
                     ". Use numbers above zero.");
  if (shown.size() <= 1e-9 * std::max(std::abs(shown.low), 1e-280))
    throw InputError("The range " + range.text() +
                     " leaves nothing to draw. Widen it, or give both of its ends.");
  return shown;
}

Zoom zoom_for(const ChartSpec& spec, const AxisRange& x, const AxisRange& y) {
  if (spec.is_empty()) return {};
  Zoom zoom{on_axis(x, spec.x_scale, full_x_range(spec))};
  if (zoom.x && std::max(-zoom.x->low, zoom.x->high) > 1e15)
    throw InputError("The x axis cannot reach " + x.text() + ". Stay within 1e15.");
  if (zoom.x && !spec.bars.empty() && zoom.x->low != 0)
    throw InputError("Bars start at zero, or their lengths would mislead. Start the x range at 0.");
  if (y.is_set() && (!spec.bars.empty() || !spec.map.cells.empty()))
    throw InputError("Bars and heat maps have no numbers on their y axis. Leave the y range out.");
  if (y.is_set()) zoom.y = on_axis(y, spec.scale, plot_of(spec, zoom, 400).y);
  return zoom;
}

/// Takes out of their legends what they all have. Bars have their names beside them.
std::vector<LegendEntry> take_shared_entries(std::vector<ChartSpec>& specs) {
  if (specs.size() < 2 ||
      std::ranges::any_of(specs, [](const ChartSpec& spec) { return spec.curves.empty(); }))
    return {};
  std::vector<LegendEntry> shared;
  for (const auto legend : {&ChartSpec::run_legend, &ChartSpec::legend}) {
    if (!std::ranges::all_of(
            specs, [&](const ChartSpec& spec) { return spec.*legend == specs.front().*legend; }))
      continue;
    shared.insert(shared.end(), (specs.front().*legend).begin(), (specs.front().*legend).end());
    for (ChartSpec& spec : specs) (spec.*legend).clear();
  }
  return shared;
}

}  // namespace

std::vector<ChartSpec> specs_of(const RunSet& runs, const ExportRequest& request) {
  std::vector<ChartSpec> specs;
  for (const ChartId kind : request.charts) {
    ChartSpec& spec = specs.emplace_back(chart_of(kind, runs, request.options, Theme{}));
    const bool explains = kind->is_of_one_run() || request.options.loss == LossView::Difference;
    if (runs.visible().empty() || !explains) spec.placeholder = "There is nothing to draw.";
  }
  if (request.has_second_measure()) {
    ChartOptions second = request.options;
    second.measure = request.beside.value_or(second.measure);
    specs.push_back(chart_of(request.charts.back(), runs, second, Theme{}));
  }
  return specs;
}

ChartSheet::ChartSheet(const RunSet& runs, const ExportRequest& request) {
  request.size_or_default().check();
  size_ = sheet_size(request);
  const QString title = to_qt(request.title.value_or(""));
  QString caption = to_qt(request.caption ? *request.caption : short_caption(runs, request));
  QStringList titles;
  std::vector<ChartSpec> specs = specs_of(runs, request);
  shared_entries_ = take_shared_entries(specs);
  for (ChartSpec& spec : specs) {
    const bool is_first = cells_.empty();
    const bool shares_x = is_first || (spec.is_over_steps() && figure(0).spec().is_over_steps());
    const Zoom zoom = zoom_for(spec, shares_x ? request.x_range : AxisRange{},
                               is_first             ? request.y_range
                               : cells_.size() == 1 ? request.second_y_range
                                                    : AxisRange{});
    titles.push_back(spec.title);
    if (request.title && (title.isEmpty() || request.panel_count() == 1)) spec.title = title;
    cells_.push_back({std::make_unique<Figure>(), zoom});
    cells_.back().figure->set_spec(std::move(spec));
  }
  title_ = as_line(title.isEmpty() ? titles.join(", ") : title);
  const QString heading = cells_.size() > 1 ? title : "";
  const auto has_room = [&] { return plot_share() >= min_plot_share; };

  FigureStyle style = print_style(request);
  font_ = style.font;
  arrange(style, heading, caption);
  const bool is_bare = request.title == "" || request.caption == "";
  if (request.preset == ExportPreset::Report || (has_room() && !is_bare)) return;
  // Only its subtitle says which run and layer such a chart is of.
  if (request.charts.front()->is_of_one_run() && !request.caption)
    caption = figure(0).spec().subtitle;
  drop_subtitles();
  const double min_pixels = std::max(7.0, 0.6 * style.em());
  for (arrange(style, heading, caption); !has_room() && style.em() > min_pixels;
       arrange(style, heading, caption))
    style.font.setPixelSize(style.font.pixelSize() - 1);
}

void ChartSheet::drop_subtitles() {
  for (const Cell& cell : cells_) {
    ChartSpec spec = cell.figure->spec();
    spec.subtitle.clear();
    cell.figure->set_spec(std::move(spec));
  }
}

void ChartSheet::arrange(const FigureStyle& style, const QString& heading, const QString& caption) {
  const double margin = 0.4 * style.em();
  QRectF room = QRectF({}, size_).adjusted(margin, margin / 2, -margin, -margin / 2);
  heading_ = Label(heading, emboldened(scaled(style.font, 1.25)), style.theme.ink(), room.width())
                 .at(room.topLeft());
  caption_ = Label::fitted(caption, scaled(style.font, style.em() > 15 ? 0.7 : 0.84),
                           style.theme.muted_ink(), {room.width(), 0.3 * room.height()}, 0.7);
  if (heading_.height() + caption_.height() > 0.6 * room.height())
    throw InputError(
        "The title and the caption leave no room for the chart. Shorten them, or enlarge the "
        "figure.");
  caption_.at({room.left(), room.bottom() - caption_.height()});
  room.adjust(0, heading.isEmpty() ? 0 : heading_.height() + margin, 0,
              caption.isEmpty() ? 0 : -caption_.height() - margin / 2);
  legend_ = {};
  place_legend(shared_entries_, style, room, legend_);

  const auto count = static_cast<double>(cells_.size());
  const double gap = (is_in_a_row() ? 1.4 : 0.5) * style.em();
  const QPointF step = is_in_a_row() ? QPointF((room.width() + gap) / count, 0)
                                     : QPointF(0, (room.height() + gap) / count);
  QRectF rect(room.topLeft(), is_in_a_row() ? QSizeF(step.x() - gap, room.height())
                                            : QSizeF(room.width(), step.y() - gap));
  FigureStyle aligned = style;
  for (Cell& cell : cells_) {
    cell.rect = rect;
    rect.translate(step);
    cell.figure->arrange(cell.rect.size(), cell.zoom, style);
    aligned.min_text = aligned.min_text | cell.figure->layout().text;
  }
  if (!is_in_a_row() || cells_.size() == 1) return;
  for (const Cell& cell : cells_) cell.figure->arrange(cell.rect.size(), cell.zoom, aligned);
}

bool ChartSheet::is_empty() const {
  return std::ranges::all_of(cells_,
                             [](const Cell& cell) { return cell.figure->spec().is_empty(); });
}

bool ChartSheet::misses_its_values() const {
  const Cell& first = cells_.front();
  if (!first.zoom.y || first.figure->spec().curves.empty()) return false;
  const Interval values = plot_of(first.figure->spec(), {first.zoom.x}, 400).y;
  return values.high < first.zoom.y->low || values.low > first.zoom.y->high;
}

double ChartSheet::plot_share() const {
  double least = size_.height();
  double sum = 0;
  for (const Cell& cell : cells_) {
    const double height =
        cell.figure->spec().is_empty() ? cell.rect.height() : cell.figure->layout().plot_height();
    least = std::min(least, height);
    sum += height;
  }
  return (is_in_a_row() ? least : sum) / size_.height();
}

std::vector<Label> ChartSheet::labels() const {
  std::vector<Label> all{heading_, caption_};
  all.insert(all.end(), legend_.labels.begin(), legend_.labels.end());
  for (const Cell& cell : cells_) {
    for (Label label : cell.figure->layout().labels)
      all.push_back(label.at(cell.rect.topLeft() + label.rect().topLeft()));
  }
  return all;
}

void ChartSheet::paint(QPainter& painter, QRectF target) {
  painter.save();
  painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
  painter.translate(target.topLeft());
  painter.scale(target.width() / size_.width(), target.height() / size_.height());
  painter.fillRect(QRectF({}, size_), Theme{}.paper());
  heading_.paint(painter);
  for (const Cell& cell : cells_) {
    painter.translate(cell.rect.topLeft());
    cell.figure->paint(painter);
    painter.translate(-cell.rect.topLeft());
  }
  for (const auto& [entry, cell] : legend_.swatches) paint_swatch(painter, entry, cell, Theme{});
  for (const Label& label : legend_.labels) label.paint(painter);
  caption_.paint(painter);
  painter.restore();
}

void ChartSheet::paint(QPaintDevice& device, QSizeF target) {
  QPainter painter(&device);
  if (!painter.isActive()) throw std::runtime_error("Qt cannot draw the chart. Lower its size.");
  painter.setFont(font_);  // An SVG would name the window's.
  paint(painter, {{}, target});
}

QByteArray ChartSheet::to_svg() {
  constexpr int fineness = 10;  // The generator's size is in whole dots.
  QBuffer output;
  QSvgGenerator svg;
  svg.setOutputDevice(&output);
  svg.setResolution(fineness * dots_per_inch);
  svg.setSize((fineness * size_).toSize());
  svg.setViewBox(QRectF({}, size_));
  // Only from 6.5 on does the generator escape these, so nothing that needs it goes in.
  svg.setTitle(QString(title_).remove(QRegularExpression("[<>&]")));
  svg.setDescription("Drawn by Mantissa " MANTISSA_VERSION);
  paint(svg, size_);
  return output.data();
}

}  // namespace mantissa::ui
