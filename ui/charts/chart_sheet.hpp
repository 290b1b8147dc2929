// Charts and their caption, laid out for paper, to be painted on anything.
#pragma once

#include <memory>

#include "ui/charts/chart_export.hpp"
#include "ui/charts/figure.hpp"

namespace mantissa::ui {

std::vector<ChartSpec> specs_of(const RunSet& runs, const ExportRequest& request);

/// Its size follows from the preset and the shape alone, unless the request's is in inches or
/// millimetres. So text keeps its proportion at any size in pixels.
class ChartSheet {
 public:
  static constexpr int dots_per_inch = 96;
  /// Of the height. Subtitles give way to it, and then the size of the type.
  static constexpr double min_plot_share = 0.6;

  /// Throws `InputError`.
  ChartSheet(const RunSet& runs, const ExportRequest& request);

  QSizeF size() const { return size_; }
  const QString& title() const { return title_; }
  bool is_empty() const;
  /// Whether the first chart has values, and its ranges leave all of them out.
  bool misses_its_values() const;
  /// Where charts stand side by side, that of the lowest.
  double plot_share() const;
  /// All its text, in its own coordinates.
  std::vector<Label> labels() const;
  const Figure& figure(std::size_t number) const { return *cells_.at(number).figure; }

  void paint(QPainter& painter, QRectF target);
  void paint(QPaintDevice& device, QSizeF target);
  QByteArray to_svg();

 private:
  struct Cell {
    std::unique_ptr<Figure> figure;
    Zoom zoom;
    QRectF rect;
  };

  void arrange(const FigureStyle& style, const QString& heading, const QString& caption);
  void drop_subtitles();
  bool is_in_a_row() const { return size_.width() > 1.3 * size_.height(); }

  QString title_;
  QSizeF size_;
  QFont font_;
  std::vector<Cell> cells_;
  Label heading_, caption_;
  std::vector<LegendEntry> shared_entries_;
  FigureLayout legend_;
};

}  // namespace mantissa::ui
