#include "ui/report/report.hpp"

#include <QByteArray>

#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text_table.hpp"
#include "ui/report/report_pdf.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* shared_style = R"(
h1 { font-size: 22px; margin-bottom: 4px; }
h2 { font-size: 16px; margin-top: 22px; margin-bottom: 6px; }
h3 { font-size: 13px; margin-top: 12px; margin-bottom: 2px; }
p { margin-top: 6px; margin-bottom: 6px; }
p.note { color: #555b62; font-size: 11px; margin-top: 4px; margin-bottom: 4px; }
table { border-collapse: collapse; margin-top: 4px; }
th { font-size: 10px; border-bottom: 1px solid #555b62; vertical-align: bottom; }
td { font-size: 10px; border-bottom: 1px solid #d5d8dc; }
.number { white-space: nowrap; }
td.sample { border-bottom: none; vertical-align: top; }
pre { font-size: 10px; white-space: pre; background-color: #f2f3f5; }
)";

constexpr const char* screen_style = R"(
body { font: 13px/1.45 sans-serif; color: #1f2328; background: white; max-width: 672px; margin: 2em auto; padding: 0 1em; }
@media screen and (min-width: 1000px) { body { zoom: 1.3; } }
svg { width: 100%; height: auto; }
pre { padding: 8px; overflow-x: auto; }
)";

std::string html_of(const ReportText& report) {
  std::string html =
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>" +
      html_text(report.title) + "</title>\n<style>" + shared_style + screen_style +
      "</style>\n</head>\n<body>\n";
  for (std::size_t piece = 0; piece < report.pieces.size(); ++piece) {
    html += report.pieces[piece];
    if (piece == report.charts.size()) break;
    const QByteArray svg = report.charts[piece]->to_svg();
    html += "<p class=\"chart\">" + svg.mid(svg.indexOf("<svg")).toStdString() + "</p>\n";
  }
  return html + "</body>\n</html>\n";
}

/// Valid UTF-8, which a path need not be.
QByteArray as_file_text(const std::string& text) {
  return to_qt(text).toUtf8();
}

QByteArray encoded(const RunSet& runs, const ChartOptions& options,
                   const std::filesystem::path& path, const TableRequest& table) {
  const std::string suffix = suffix_of(path);
  if (suffix == "pdf") return report_to_pdf(report_text(runs, options), shared_style);
  if (suffix == "html" || suffix == "htm") return as_file_text(html_of(report_text(runs, options)));
  if (is_table_suffix(suffix)) return as_file_text(table_text(runs, options, table, suffix));
  throw InputError(
      "Cannot tell the format of \"" + path.string() +
      "\". End its name with .html or .pdf, or for the table alone with .md, .tex or .csv.");
}

}  // namespace

void write_report(const RunSet& runs, const ChartOptions& options,
                  const std::filesystem::path& path, const TableRequest& table) {
  if (runs.size() == 0)
    throw InputError("There are no runs to report on yet. Train or resume them first.");
  save_whole(path, encoded(runs, options, path, table));
}

}  // namespace mantissa::ui
