// Trains from the real window, in turns on this machine and through OpenSSH over a slow link. It
// reports the training's speed, how late the points come, and the window's longest stall.
// Usage: window-remote [DELAY_MS [MODEL [STEPS [PAIRS]]]]
#include <QApplication>
#include <QElapsedTimer>
#include <fmt/core.h>

#include "core/base/line_tail.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/ssh_host.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/main_window.hpp"

namespace mantissa {
namespace {

struct Timing {
  double seconds = 0;  ///< From the first run's first step to its last, by the trainer's own file.
  std::vector<double> late_ms;
  qint64 longest_stall_ms = 0;
};

Timing time_training(const Experiment& experiment) {
  const test::SshHost host;
  const test::TempFolder folder;
  host.set_relay("python3 " MANTISSA_TESTS "/bench/delay_link.py " +
                 QApplication::arguments().value(1, "100").toStdString());
  ui::MainWindow window;
  window.setup().set_experiment(experiment);
  window.setup().set_folder(folder.path());
  window.show();
  QTimer::singleShot(3000, [&] { window.start(); });

  Timing timing;
  TailPosition position;
  std::vector<qint64> written;  // When each row was first seen there, the header included.
  qint64 last_tick = 0;
  QElapsedTimer clock;
  QTimer ticker;
  clock.start();
  QObject::connect(&ticker, &QTimer::timeout, [&] {
    const qint64 now = clock.elapsed();
    const qint64 gap = now - std::exchange(last_tick, now);
    if (now < 3000) return;
    timing.longest_stall_ms = std::max(timing.longest_stall_ms, gap);
    const std::filesystem::path trained =
        experiment.settings.remote.empty() ? folder.path() : host.results();
    const std::string rows = read_new_lines(trained / "fp32" / metrics_file, position).text;
    // A row may be as old as the last look, so that is the time that counts.
    written.insert(written.end(), std::ranges::count(rows, '\n'), now - gap);
    const ui::RunSet& runs = window.session().runs();
    while (runs.size() > 0 &&
           timing.late_ms.size() < std::min(runs[0].steps.size(), written.size() - 1))
      timing.late_ms.push_back(static_cast<double>(now - written[timing.late_ms.size() + 1]));
    if (runs.size() > 0 && window.session().activity() == ui::Activity::Idle) QApplication::exit();
  });
  ticker.start(10);
  QApplication::exec();
  timing.seconds = static_cast<double>(written.back() - written.at(1)) / 1e3;
  return timing;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace
}  // namespace mantissa

int main(int argc, char** argv) try {
  using namespace mantissa;
  const QApplication application(argc, argv);
  const QStringList arguments = QApplication::arguments();
  // The window and the link share this machine with the trainer, so they are left a core.
  Experiment experiment{{.model = arguments.value(2, "cnn").toStdString(),
                         .steps = arguments.value(3, "150").toInt(),
                         .eval_images = 500,
                         .threads = 1}};
  std::vector<double> ratios;
  for (int pair = 0; pair < arguments.value(4, "5").toInt(); ++pair) {
    std::array<double, 2> seconds{};
    for (const int side : {pair % 2, 1 - pair % 2}) {
      experiment.settings.remote = side == 0 ? "" : "box";
      const Timing timing = time_training(experiment);
      seconds.at(side) = timing.seconds;
      fmt::print(
          "{:6}: {:.2f} s; points late by {:.0f} ms (median), {:.0f} ms (worst); longest stall {} "
          "ms\n",
          side == 0 ? "local" : "remote", timing.seconds, median_of(timing.late_ms),
          std::ranges::max(timing.late_ms), timing.longest_stall_ms);
      (void)std::fflush(stdout);
    }
    ratios.push_back(seconds[1] / seconds[0]);
  }
  fmt::print("remote time over local time: median {:.3f}, from {:.3f} to {:.3f}\n",
             median_of(ratios), std::ranges::min(ratios), std::ranges::max(ratios));
  return 0;
} catch (const std::exception& error) {
  qCritical("%s", error.what());
  return 1;
}
