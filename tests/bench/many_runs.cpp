// Opens a made-up sweep, goes through the tabs and the exports, and reports the CPU time of each.
// Usage: window-many-runs CELLS [FOLDER], where the folder keeps the runs and the exports.
#include <QApplication>
#include <QTabWidget>
#include <fmt/core.h>

#include <ctime>
#include <functional>
#include <string>

#include "core/base/text.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "ui/report/report.hpp"
#include "ui/widgets/main_window.hpp"
#include "ui/widgets/result_tabs.hpp"

namespace mantissa::ui {
namespace {

void measure(const std::string& what, const std::function<void()>& act) {
  const std::clock_t start = std::clock();
  act();
  // A change is laid out, drawn and painted in turns of the event loop that follow each other.
  for (int turn = 0; turn < 5; ++turn) QApplication::processEvents();
  fmt::print("{}: {:.2f} s\n", what, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

void save_sweep(Index cells, const std::filesystem::path& folder) {
  const Results made = test::made_up_sweep(cells);
  for (const RunRecord& run : made.runs) create_run(folder, run, run.folder.filename());
  write_experiment(folder / "sweep.json", made.experiment());
}

void go_through_the_tabs(const std::filesystem::path& folder) {
  MainWindow window;
  window.resize(1600, 900);
  measure("an empty window", [&] { window.show(); });
  Results results;
  measure("reading the folder", [&] { results = open_results(folder); });
  measure("showing the sweep", [&] { window.show_results(std::move(results), Earlier::Replace); });
  for (const char* tab : {"compare", "samples", "quality", "findings", "numerics", "sweep"})
    measure(fmt::format("the {} tab", tab), [&] { window.tabs().open_tab(tab); });
  window.tabs().open_tab("compare");
  measure("back to compare", [] {});
  measure("hiding a run", [&] { window.session().set_hidden(3, true); });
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
  const std::filesystem::path folder = argc > 2 ? argv[2] : scratch.path();
  mantissa::ui::save_sweep(mantissa::parse_integer(argc > 1 ? argv[1] : "").value_or(2000), folder);
  mantissa::ui::go_through_the_tabs(folder);
  return 0;
} catch (const std::exception& error) {
  qCritical("%s", error.what());
  return 1;
}
