// Opens a made-up sweep, goes through the pages, and reports the longest frame of each. Then it
// reports the CPU time of the exports.
// Usage: window-many-runs CELLS [FOLDER], where the folder keeps the runs and the exports.
#include <QApplication>
#include <QComboBox>
#include <QTabWidget>
#include <QTableView>
#include <fmt/core.h>

#include <ctime>
#include <functional>
#include <string>

#include "core/base/text.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/bench/frames.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "ui/report/report.hpp"
#include "ui/window/main_window.hpp"
#include "ui/window/places.hpp"

namespace mantissa::ui {
namespace {

void measure(const std::string& what, const std::function<void()>& act) {
  const std::clock_t start = std::clock();
  act();
  fmt::print("{}: {:.2f} s\n", what, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

void save_sweep(Index cells, const std::filesystem::path& folder) {
  const Results made = test::made_up_sweep(cells);
  for (const RunRecord& run : made.runs) create_run(folder, run, run.folder.filename());
  write_experiment(folder / "sweep.json", made.experiment());
}

void go_through_the_pages(const std::filesystem::path& folder) {
  MainWindow window;
  window.resize(1366, 768);
  window.show();
  watch("empty", [] {});
  watch(
      "opened", [&] { window.library().open_later(folder.c_str()); },
      [&] { return window.session().runs().size() > 0; });
  visit_pages(window);
  watch("the sweep's heat map", [&] {
    window.places().open("sweep");
    window.findChild<QComboBox*>("sweep_view")->setCurrentIndex(1);
  });
  watch("back to the charts", [&] { window.places().open("compare"); });
  watch("news", [&] { Q_EMIT window.session().changed(); });
  watch("a run hidden", [&] { window.session().set_hidden(3, true); });
  watch("a run selected", [&] { window.state().select(window.session().runs().size() - 1); });
  watch("a precision renamed", [&] { window.session().rename(1, "Mine"); });
  watch("resized", [&] { window.resize(1900, 1000); });
  watch("the table sorted", [&] {
    window.places().open("table");
    window.findChild<QTableView*>("runs")->sortByColumn(3, Qt::DescendingOrder);
  });
  watch("news, sorted", [&] { Q_EMIT window.session().changed(); });
  const RunSet& runs = window.session().runs();
  for (const char* name : {"charts.pdf", "charts.csv"})
    measure(name, [&] { export_file(runs, {}, (folder / name).c_str()); });
  for (const char* name : {"report.md", "report.html", "report.pdf"})
    measure(name, [&] { write_report(runs, {}, (folder / name).c_str()); });
}

}  // namespace
}  // namespace mantissa::ui

int main(int argc, char** argv) try {
  const QApplication application(argc, argv);
  const mantissa::test::TempFolder scratch;
  qputenv("XDG_CONFIG_HOME", scratch.path().c_str());  // Opening a folder notes it there.
  const std::filesystem::path folder = argc > 2 ? argv[2] : scratch.path();
  mantissa::ui::save_sweep(mantissa::parse_integer(argc > 1 ? argv[1] : "").value_or(2000), folder);
  mantissa::ui::go_through_the_pages(folder);
  return 0;
} catch (const std::exception& error) {
  qCritical("%s", error.what());
  return 1;
}
