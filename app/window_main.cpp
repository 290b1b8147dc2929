// mantissa: the window, or without one, charts and reports of saved runs.
#include <QApplication>
#include <QDeadlineTimer>
#include <QIcon>
#include <QSocketNotifier>

#include "app/exit_status.hpp"
#include "app/offscreen_commands.hpp"
#include "app/screenshot.hpp"
#include "core/base/error.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/remote/engine.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "ui/controls/appearance.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/pages/lesson_page.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/main_window.hpp"
#include "ui/window/places.hpp"

namespace mantissa {
namespace {

/// A mistake on the command line is answered there, not hidden by a control's limits. Data that is
/// slow to read, and another machine, are left to the window, which shows their progress.
void check_before_opening(const WindowCommand& command) {
  struct Impatient final : Observer {
    void progressed(const Progress& /*progress*/) override {
      if (patience.hasExpired()) control.stop();
    }

    Control control;
    QDeadlineTimer patience{1000};
  } observer;
  check_seeds(command.experiment.settings.seed, command.experiment.seeds);
  if (!command.experiment.settings.remote.empty()) return;
  std::optional<MemoryEstimate> estimate;
  try {
    estimate = perform({JobKind::Estimate, command.experiment}, observer.control, observer)
                   .answer.estimate;
  } catch (const InputError&) {
    if (!observer.control.is_stopped()) throw;
  }
  // Without a start, too little memory is a question for the planner.
  if (command.start && estimate && estimate->is_refusal) throw InputError(estimate->text);
}

void open_page(ui::Places& places, const std::string& key) {
  std::vector<std::string> keys;
  for (const ui::Places::Page& page : places.pages()) keys.push_back(page.key.toStdString());
  if (std::ranges::count(keys, key) == 0) Options::reject("--page", key, join(keys, "|"));
  places.open(QString::fromStdString(key));
}

/// A lesson that is not to be run afresh may have kept results.
void open_in(ui::MainWindow& window, Results results, bool starts) {
  if (results.lesson && results.folder.empty() && !starts) {
    window.library().open_lesson(std::move(*results.lesson));
  } else {
    window.library().show_results(std::move(results), ui::Earlier::Replace);
  }
}

void begin(ui::MainWindow& window, const WindowCommand& command) {
  window.set_presenting(command.presents);
  // Beside a sweep or a tuning, --start has always trained a comparison.
  if (command.start && window.places().page().place == ui::Place::Search)
    window.places().open("compare");
  if (command.start) window.start();
  if (!command.page.empty()) open_page(window.places(), command.page);
  if (command.slide > 1)
    window.places().slides().show_slide(static_cast<int>(std::min<Index>(command.slide, 1000)) - 1);
}

int show_window(WindowCommand command, int arguments, char** argv) {
  std::optional<Results> results;
  const QString opened = QString::fromStdString(command.open.string());
  if (std::error_code ignored; std::filesystem::is_regular_file(command.open, ignored)) {
    command = std::get<WindowCommand>(parse_window(arguments, argv, read_experiment(command.open)));
    command.open.clear();
    command.has_run_options = true;
  } else if (!command.open.empty()) {
    command = std::get<WindowCommand>(
        parse_window(arguments, argv, results.emplace(open_job_folder(command.open)).experiment()));
  } else if (!command.lesson.empty()) {
    results = Results{.lesson = find_lesson(command.lesson)};
    if (command.has_run_options)
      throw InputError(
          "A lesson has its own settings. Leave the others out, or change a copy of its file.");
  }
  if (command.has_run_options) check_before_opening(command);
  const auto unset = [](const char* name) { return qEnvironmentVariableIsEmpty(name); };
  const bool has_display =
      !unset("DISPLAY") || !unset("WAYLAND_DISPLAY") || !unset("QT_QPA_PLATFORM");
  const bool is_attended = command.screenshot.empty();
  std::optional<OffscreenPlatform> offscreen;
  if (!has_display && !is_attended) offscreen.emplace();
  if (!has_display && is_attended) {
    throw std::runtime_error(
        "There is no display for the window. Train with mantissa-cli run, and draw the charts "
        "with mantissa export.");
  }

  const int termination = termination_descriptor();
  int argc = 1;
  const QApplication application(argc, argv);
  QApplication::setDesktopFileName("mantissa");
  QApplication::setWindowIcon(QIcon(":/mantissa.svg"));
  const QSocketNotifier notifier(termination, QSocketNotifier::Read);
  QObject::connect(&notifier, &QSocketNotifier::activated, [] { QApplication::exit(1); });

  ui::MainWindow window;
  is_attended ? window.restore_layout() : window.resize(1600, 900);
  if (command.size.isValid()) window.resize(command.size);
  if (command.is_dark) ui::set_appearance(ui::Appearance::Dark);
  if (results) {
    open_in(window, std::move(*results), command.start);
  } else if (is_attended && arguments == 1) {
    window.library().reopen_last();
  }
  if (command.has_run_options) window.set_experiment(command.experiment);
  if (!opened.isEmpty()) ui::note_recent(opened);
  window.setup().set_folder(command.out);
  window.setup().set_earlier(command.open.empty() ? ui::Earlier::Replace : ui::Earlier::Keep);
  window.show();
  begin(window, command);
  return is_attended ? QApplication::exec() : run_until_screenshot(window, command.screenshot);
}

}  // namespace
}  // namespace mantissa

int main(int argc, char** argv) {
  using namespace mantissa;
  return exit_status_of("mantissa", [&] {
    const auto command = parse_window(argc, argv);
    if (const auto* window = std::get_if<WindowCommand>(&command))
      return show_window(*window, argc, argv);
    if (const auto* charts = std::get_if<ExportCommand>(&command)) return execute(*charts, argv);
    if (const auto* report = std::get_if<ReportCommand>(&command)) return execute(*report, argv);
    return 0;
  });
}
