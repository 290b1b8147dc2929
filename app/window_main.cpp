// mantissa: the window, and the export of saved runs.
#include <QApplication>
#include <QDeadlineTimer>
#include <QIcon>
#include <QSocketNotifier>
#include <QTemporaryDir>

#include <sys/signalfd.h>

#include <csignal>

#include "app/command_line.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/store/experiment_file.hpp"
#include "core/store/run_folder.hpp"
#include "core/store/tuning_file.hpp"
#include "core/train/device_choice.hpp"
#include "core/train/setup.hpp"
#include "ui/charts/chart_export.hpp"
#include "ui/widgets/main_window.hpp"
#include "ui/widgets/setup_panel.hpp"

namespace mantissa {
namespace {

/// The enumerator at the place of `word`, which the command line has checked.
template <class Enum>
Enum chosen(const std::string& word, std::initializer_list<std::string_view> words) {
  return static_cast<Enum>(std::find(words.begin(), words.end(), word) - words.begin());
}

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
  for (const LayerProbe& layer : shown->probe->layers)
    names.push_back(Layer{.name = layer.layer}.key());
  if (!command.layer.empty()) options.layer = place_of(command.layer, names, "layer");
}

int export_charts(const ExportCommand& command, char** argv) {
  ui::RunSet runs(open_runs(command.folder));
  runs.tuning = read_tuning(command.folder);
  if (command.chart == "tuning" && !runs.tuning) {
    throw InputError(command.folder.string() +
                     " holds no tuning.json. Name a folder that mantissa-cli tune made.");
  }
  ui::ExportRequest request;
  if (command.chart != "all") {
    request.charts = {static_cast<ui::ChartKind>(
        place_of(command.chart, {ui::chart_keys.begin(), ui::chart_keys.end()}, "chart"))};
  }
  request.options = {
      .loss = chosen<ui::LossView>(command.loss_view, {"loss", "difference", "scale", "gradient"}),
      .logarithmic = command.logarithmic,
      .memory = chosen<ui::MemoryView>(command.memory_view, {"purpose", "ops", "stacked"}),
      .speed = chosen<ui::SpeedView>(command.speed_view, {"mean", "steps", "parts"}),
      .sliced_score = command.gan_score == "sliced",
      .map = chosen<ui::MapView>(command.map, {"error", "flushed", "headroom", "lost"}),
      .tensor = chosen<ui::ProbedTensor>(command.tensor, {"gradients", "activations", "weights"})};
  if (!command.gpu.empty()) request.options.card = find_card(command.gpu);
  if (command.chart == "heatmap" || command.chart == "histogram")
    choose_probes(command, runs, request.options);
  if (command.width > 0) {
    request.size = {static_cast<int>(command.width), static_cast<int>(command.height)};
  }
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qunsetenv("QT_QPA_PLATFORMTHEME");  // A desktop's theme may want a display.
  const QTemporaryDir runtime;        // Qt warns if there is none, as on many servers.
  qputenv("XDG_RUNTIME_DIR", runtime.path().toLocal8Bit());
  int argc = 1;
  const QApplication application(argc, argv);
  ui::export_file(runs, request, QString::fromStdString(command.output.string()));
  return 0;
}

/// Blocks Ctrl-C and SIGTERM, for this thread and all that it starts, and returns a descriptor
/// that becomes readable when one comes.
int catch_termination() {
  sigset_t caught;
  sigemptyset(&caught);
  sigaddset(&caught, SIGINT);
  sigaddset(&caught, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &caught, nullptr);
  return signalfd(-1, &caught, SFD_CLOEXEC);
}

/// A mistake on the command line is answered there, not hidden by a control's limits. Data that is
/// slow to read is left to the window, which shows its progress.
void check_before_opening(const WindowCommand& command) {
  const auto backend = open_device(command.experiment.settings).backend;
  const QDeadlineTimer patience(1000);
  bool gave_up = false;
  const auto watch = [&](const std::string& /*progress*/) {
    gave_up = patience.hasExpired();
    return !gave_up;
  };
  try {
    plan_experiment(command.experiment, *backend, {.watch = watch});
  } catch (const NoRoom&) {
    if (command.start) throw;  // Otherwise it is a question for the planner.
  } catch (const InputError&) {
    if (!gave_up) throw;
  }
}

int show_window(WindowCommand command, int arguments, char** argv) {
  std::vector<RunRecord> runs;
  if (std::error_code ignored; std::filesystem::is_regular_file(command.open, ignored)) {
    command = std::get<WindowCommand>(parse_window(arguments, argv, read_experiment(command.open)));
    command.open.clear();
    command.has_run_options = true;
  } else if (!command.open.empty()) {
    runs = open_runs(command.open);
    command = std::get<WindowCommand>(parse_window(arguments, argv, experiment_of(runs)));
  }
  if (command.has_run_options) check_before_opening(command);
  const auto unset = [](const char* name) { return qEnvironmentVariableIsEmpty(name); };
  if (unset("DISPLAY") && unset("WAYLAND_DISPLAY") && unset("QT_QPA_PLATFORM")) {
    throw std::runtime_error(
        "There is no display for the window. Train with mantissa-cli run, and draw the charts "
        "with mantissa export.");
  }

  const int termination = catch_termination();
  int argc = 1;
  const QApplication application(argc, argv);
  QApplication::setWindowIcon(QIcon(":/mantissa.svg"));
  const QSocketNotifier notifier(termination, QSocketNotifier::Read);
  QObject::connect(&notifier, &QSocketNotifier::activated, [] { QApplication::exit(1); });

  ui::MainWindow window;
  if (!runs.empty()) window.show_runs(std::move(runs), ui::Earlier::Replace);
  if (!command.open.empty()) window.show_tuning_in(command.open);
  if (command.has_run_options) window.setup().set_experiment(command.experiment);
  window.setup().set_folder(command.out);
  window.setup().set_earlier(command.open.empty() ? ui::Earlier::Replace : ui::Earlier::Keep);
  window.show();
  if (command.start) window.start();
  return QApplication::exec();
}

}  // namespace
}  // namespace mantissa

int main(int argc, char** argv) {
  using namespace mantissa;
  return exit_status_of("mantissa", [&] {
    const auto command = parse_window(argc, argv);
    if (const auto* window = std::get_if<WindowCommand>(&command))
      return show_window(*window, argc, argv);
    if (const auto* charts = std::get_if<ExportCommand>(&command))
      return export_charts(*charts, argv);
    return 0;
  });
}
