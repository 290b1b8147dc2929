// Shows eight runs of a million steps, goes through the views, and reports the longest frame of
// each.
#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QEvent>
#include <QKeyEvent>
#include <QThread>
#include <fmt/core.h>

#include <functional>
#include <string_view>

#include "core/numeric/random.hpp"
#include "core/runs/step_statistics.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/widgets/main_window.hpp"
#include "ui/widgets/result_tabs.hpp"

namespace mantissa::ui {
namespace {

Results long_runs() {
  constexpr Index steps = 1'000'000;
  Results results;
  for (const Preset& preset : all_presets().first(8)) {
    RunRecord& run = results.runs.emplace_back(RunRecord{
        .settings = {.steps = steps}, .recipe = preset.recipe, .folder = preset.recipe.name});
    const RandomStream random(0, Draw::Noise, std::ssize(results.runs));
    StepStatistics statistics(run);
    for (Index step = 1; step <= steps; ++step) {
      const double noise = static_cast<double>(random.below(step, 1000)) / 1000;
      statistics.add(run.steps.emplace_back(StepMetrics{
          step,
          {noise + 1e5 / static_cast<double>(step + 50'000), 1024, noise, step % 2000 == 0},
          {},
          1 + noise}));
    }
    run.summary = {.status = Status::Finished, .metrics = statistics.metrics()};
  }
  return results;
}

void watch(std::string_view what, const std::function<void()>& act) {
  QElapsedTimer whole;
  whole.start();
  QElapsedTimer frame = whole;
  qint64 longest = 0;
  act();
  for (; whole.elapsed() < 3000; QThread::msleep(1), frame.restart()) {
    QApplication::processEvents();
    longest = std::max(longest, frame.elapsed());
  }
  fmt::print("{}: longest frame {} ms\n", what, longest);
}

void go_through_the_views() {
  MainWindow window;
  window.show();
  Results results = long_runs();
  watch("empty", [] {});
  watch("opened", [&] { window.show_results(std::move(results), Earlier::Replace); });
  watch("news", [&] { Q_EMIT window.session().changed(); });
  watch("zoom", [&] {
    QKeyEvent plus(QEvent::KeyPress, Qt::Key_Plus, {});
    QApplication::sendEvent(window.findChild<ChartView*>("loss"), &plus);
  });
  watch("difference", [&] { window.findChild<QComboBox*>("loss_view")->setCurrentIndex(1); });
  watch("speed by step", [&] { window.findChild<QComboBox*>("speed_view")->setCurrentIndex(1); });
  watch("a run hidden", [&] { window.session().set_hidden(3, true); });
}

}  // namespace

}  // namespace mantissa::ui

int main(int argc, char** argv) try {
  const QApplication application(argc, argv);
  mantissa::ui::go_through_the_views();
  return 0;
} catch (const std::exception& error) {
  qCritical("%s", error.what());
  return 1;
}
