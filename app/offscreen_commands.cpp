#include "app/offscreen_commands.hpp"

#include <QApplication>

#include <algorithm>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/graph/model.hpp"
#include "core/remote/engine.hpp"
#include "ui/report/report.hpp"

namespace mantissa {
namespace {

int place_of(const std::string& name, const std::vector<std::string>& names,
             const std::string& kind) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  throw InputError("There is no " + kind + " \"" + name + "\". Use " + join(names, ", ") + ".");
}

void choose_probes(const ExportCommand& command, const ui::RunSet& runs,
                   ui::ChartOptions& options) {
  std::vector<std::string> names;
  for (const RunRecord& run : runs.records()) names.push_back(run.folder.filename().string());
  if (!command.run.empty()) options.probed_run = place_of(command.run, names, "run");
  const auto shown = shown_histogram(runs, options);
  if (!shown) throw InputError("That run has no probes. Train it for longer, or with --probes N.");
  names.clear();
  for (const LayerProbe& layer : shown->probe->layers) names.push_back(layer_key(layer.layer));
  if (!command.layer.empty()) options.layer = place_of(command.layer, names, "layer");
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
  const ui::RunSet runs(open_naming_damage(command.folder));
  ui::ExportRequest request = command.request;
  const ui::ChartId kind = request.charts.front();
  if (kind->subject == ui::Chart::Subject::Sweep && !runs.sweep) {
    throw InputError(command.folder.string() +
                     " holds no sweep. Name a folder that mantissa-cli sweep made.");
  }
  if (kind->subject == ui::Chart::Subject::Tuning && !runs.tuning) {
    throw InputError(command.folder.string() +
                     " holds no tuning.json. Name a folder that mantissa-cli tune made.");
  }
  if (!command.gpu.empty()) request.options.gpu = find_gpu(command.gpu);
  if (kind->subject == ui::Chart::Subject::Probes) choose_probes(command, runs, request.options);
  without_display(argv, [&] { ui::export_file(runs, request, command.output); });
  return 0;
}

int execute(const ReportCommand& command, char** argv) {
  const ui::RunSet runs(open_naming_damage(command.folder));
  ui::ChartOptions options;
  const std::string gpu =
      command.gpu.empty() && runs.size() > 0 ? runs[0].settings.gpu : command.gpu;
  if (!gpu.empty()) options.gpu = find_gpu(gpu);
  without_display(argv, [&] { ui::write_report(runs, options, command.output); });
  return 0;
}

}  // namespace mantissa
