// Charts for reports: drawn afresh from the data, in print colours, with a caption.
#pragma once

#include <QByteArray>
#include <QImage>

#include <filesystem>
#include <string>

#include "ui/charts/figure_size.hpp"
#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {

/// A paper's column is 3.4 inches wide, and both together are 7, with type of 7.5 points. Only
/// reports use the last.
enum class ExportPreset : std::uint8_t { Page, Column, Slide, Wide, Report };

struct ExportRequest {
  std::vector<ChartId> charts{comparing_charts.begin(), comparing_charts.end()};
  ChartOptions options;
  FigureSize size;
  ExportPreset preset = ExportPreset::Page;
  /// In place of the default ones. An empty text leaves it out.
  std::optional<std::string> title, caption;
  AxisRange x_range, y_range, second_y_range;
  /// A sweep's last chart is drawn again, with this measure.
  std::optional<Measure> beside;

  static constexpr std::size_t max_charts = 4;

  bool has_second_measure() const {
    return beside && charts.back()->subject == Chart::Subject::Sweep;
  }
  std::size_t panel_count() const { return charts.size() + (has_second_measure() ? 1 : 0); }
  FigureSize size_or_default() const;
  /// Empty where only the shape counts.
  std::optional<double> width_in_inches() const;
};

QImage export_image(const RunSet& runs, const ExportRequest& request);

/// The format follows the suffix: png, svg, pdf or csv. A file that is there already is replaced
/// only by a complete new one.
void export_file(const RunSet& runs, const ExportRequest& request,
                 const std::filesystem::path& path);

/// Likewise. An absent folder is an `InputError`, and a write that fails is another exception.
void save_whole(const std::filesystem::path& path, const QByteArray& bytes);

/// In small letters, without the dot.
std::string suffix_of(const std::filesystem::path& path);

/// Throws if Qt cannot encode it.
QByteArray to_png(const QImage& image);

void export_to_clipboard(const RunSet& runs, const ExportRequest& request);

}  // namespace mantissa::ui
