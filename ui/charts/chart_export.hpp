// Charts for reports: drawn afresh from the data, in print colours, with a caption.
#pragma once

#include <QByteArray>
#include <QImage>

#include <filesystem>
#include <string>

#include "ui/charts/plot_geometry.hpp"
#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {

/// A column is 3.4 inches wide, with type of 7.5 points. Reports use the last, which has no
/// caption.
enum class ExportPreset : std::uint8_t { Page, Column, Slide, Report };

struct ExportRequest {
  std::vector<ChartId> charts{comparing_charts.begin(), comparing_charts.end()};
  ChartOptions options;
  std::array<Zoom, all_charts.size()> zooms;  ///< By row.
  /// A PNG's pixels; SVG and PDF take only the shape. Invalid for the default.
  QSize size;
  ExportPreset preset = ExportPreset::Page;

  static constexpr int min_side = 200;
  static constexpr int max_side = 10000;
  static constexpr int max_aspect = 5;

  QSize size_or_default() const;
  /// Throws `InputError` for a size beyond the limits, as every export of a picture does.
  void check_size() const;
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
