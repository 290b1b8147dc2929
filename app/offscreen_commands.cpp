#include "app/offscreen_commands.hpp"

#include <QApplication>

#include <algorithm>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/remote/engine.hpp"
#include "ui/charts/saved_figures.hpp"
#include "ui/report/report.hpp"

namespace mantissa {
namespace {

ui::RunSet::Views views_for(bool is_plain) {
  return is_plain ? ui::RunSet::Views::Ignored : ui::RunSet::Views::Saved;
}

/// A script that reads a CSV must get the same rows and columns, whatever the window has saved.
bool takes_saved_choices(const std::filesystem::path& output) {
  return ui::suffix_of(output) != "csv";
}

void apply(const std::vector<std::pair<std::string, std::string>>& assignments,
           void (ui::RunSet::*set)(int, const std::string&), ui::RunSet& runs) {
  for (const auto& [name, value] : assignments) {
    const std::vector<int> named = runs.named(name);
    // In a sweep, one run stands for its whole precision.
    for (const int run : std::span(named).first(runs.sweep ? 1 : named.size()))
      (runs.*set)(run, value);
  }
}

void check_subject(ui::ChartId kind, const ui::RunSet& runs, const ui::ChartOptions& options,
                   const std::string& folder) {
  using enum ui::Chart::Subject;
  if (kind->subject == Sweep && !runs.sweep)
    throw InputError(folder + " holds no sweep. Name a folder that mantissa-cli sweep made.");
  if (kind->subject == Tuning && !runs.tuning)
    throw InputError(folder + " holds no tuning.json. Name a folder that mantissa-cli tune made.");
  if (kind->subject == Capacity)
    throw InputError("A folder holds no plan. Export the planner's charts from the window.");
  if (kind->subject == Probes && !shown_histogram(runs, options))
    throw InputError("That run has no probes. Train it for longer, or with --probes N.");
}

Results open_naming_damage(const std::filesystem::path& folder) {
  Results results = open_results(folder);
  if (can_attach(folder)) {
    std::cerr << "mantissa: This folder's job may have gone on since it was last followed. Fetch "
                 "the rest with mantissa-cli resume.\n";
  }
  for (const std::string& fault : results.faults())
    std::cerr << "mantissa: " << printable(fault) << '\n';
  return results;
}

void without_display(char** argv, const std::function<void()>& draw) {
  const OffscreenPlatform offscreen;
  int argc = 1;
  const QApplication application(argc, argv);
  draw();
}

}  // namespace

OffscreenPlatform::OffscreenPlatform() {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qunsetenv("QT_QPA_PLATFORMTHEME");  // A desktop's theme may want a display.
  qputenv("XDG_RUNTIME_DIR", runtime_.path().toLocal8Bit());
}

int execute(const ExportCommand& command, char** argv) {
  ui::request_from(command.options, {});  // A mistake in an option comes before one in the folder.
  ui::RunSet runs(open_naming_damage(command.folder),
                  views_for(command.is_plain || !takes_saved_choices(command.output)));
  apply(command.names, &ui::RunSet::set_name, runs);
  apply(command.colours, &ui::RunSet::set_colour, runs);
  const ui::ExportRequest request =
      ui::request_from(ui::over_saved_figure(command.options, runs), runs);
  for (const ui::ChartId kind : request.charts)
    check_subject(kind, runs, request.options, command.folder.string());
  without_display(argv, [&] { ui::export_file(runs, request, command.output); });
  return 0;
}

int execute(const ReportCommand& command, char** argv) {
  ui::RunSet runs(open_naming_damage(command.folder),
                  views_for(command.is_plain || !takes_saved_choices(command.output)));
  apply(command.names, &ui::RunSet::set_name, runs);
  OptionTexts options = command.options;
  if (ui::is_table_suffix(ui::suffix_of(command.output))) {
    OptionTexts kept = ui::for_present_runs(runs.view().table, runs);
    if (options.contains("columns")) kept.erase("grid");
    options.merge(kept);
  }
  if (runs.size() > 0) options.try_emplace("gpu", runs[0].settings.gpu);
  const ui::TableRequest table = ui::TableRequest::from(options);
  for (const auto& [key, text] : table.saved()) options.erase(key);
  const ui::ChartOptions shown = ui::request_from(options, runs).options;
  for (const int run : shown.left_out) runs.set_hidden(run, true);
  without_display(argv, [&] { ui::write_report(runs, shown, command.output, table); });
  return 0;
}

}  // namespace mantissa
