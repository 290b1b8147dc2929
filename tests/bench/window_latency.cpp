// Presses Start in the real window, and reports when the first points come and the longest time
// for which the window could not answer. Usage: window-latency [MODEL [STEPS]]
#include <QApplication>
#include <QElapsedTimer>
#include <QTemporaryDir>
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/main_window.hpp"

int main(int argc, char** argv) try {
  using namespace mantissa;
  QElapsedTimer clock;
  clock.start();
  const QApplication application(argc, argv);
  const QTemporaryDir folder;
  Experiment experiment;
  if (argc > 1) experiment.settings.model = argv[1];
  if (argc > 2) experiment.settings.steps = parse_integer(argv[2]).value_or(0);
  ui::MainWindow window;
  window.setup().set_experiment(experiment);
  window.setup().set_folder(folder.path().toStdString());
  window.show();
  QApplication::processEvents();
  window.repaint();
  fmt::print("open after {} ms; ", clock.elapsed());

  const ui::Figure& loss = window.findChild<ui::ChartView*>("loss")->figure();
  qint64 first_points = -1;
  qint64 last_tick = 0;
  qint64 longest_gap = 0;
  QTimer ticker;
  QObject::connect(&ticker, &QTimer::timeout, [&] {
    const qint64 now = clock.elapsed();
    longest_gap = std::max(longest_gap, now - std::exchange(last_tick, now));
    if (first_points < 0 && !loss.spec().is_empty()) first_points = now;
    if (window.session().activity() == ui::Activity::Idle) QApplication::exit();
  });
  clock.start();
  window.start();
  ticker.start(10);
  QApplication::exec();
  if (first_points < 0) throw std::runtime_error("nothing was drawn");
  fmt::print(
      "first points after {} ms; longest gap of a 10 ms timer {} ms; {:.1f} s in all; FP32 at "
      "{:.0f} per second\n",
      first_points, longest_gap, static_cast<double>(clock.elapsed()) / 1e3,
      speed_of(window.session().runs()[0]));
  return 0;
} catch (const std::exception& error) {
  qCritical("%s", error.what());
  return 1;
}
