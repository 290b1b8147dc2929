// Shows eight runs of a million steps, goes through the views, and reports the longest frame of
// each.
#include <QAbstractButton>
#include <QApplication>
#include <QEvent>
#include <QKeyEvent>
#include <fmt/core.h>

#include <functional>
#include <string_view>

#include "core/numeric/random.hpp"
#include "core/runs/step_statistics.hpp"
#include "tests/bench/frames.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/window/main_window.hpp"
#include "ui/window/places.hpp"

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

void go_through_the_views() {
  MainWindow window;
  window.resize(1366, 768);
  window.show();
  Results results = long_runs();
  watch("empty", [] {});
  watch("opened", [&] { window.library().show_results(std::move(results), Earlier::Replace); });
  watch("news", [&] { Q_EMIT window.session().changed(); });
  watch("zoom", [&] {
    QKeyEvent plus(QEvent::KeyPress, Qt::Key_Plus, {});
    QApplication::sendEvent(window.findChild<ChartView*>("loss"), &plus);
  });
  watch("difference", [&] { pick(window, "loss_view", 2); });
  watch("speed by step", [&] { pick(window, "speed_view", 1); });
  watch("a run hidden", [&] { window.session().set_hidden(3, true); });
  watch("a run renamed", [&] { window.session().rename(2, "Mine"); });
  watch("maximised", [&] { window.findChild<QAbstractButton*>("loss_maximise")->click(); });
  watch("resized", [&] { window.resize(1900, 1000); });
  visit_pages(window);
  watch("closed", [&] { window.library().close(); });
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
