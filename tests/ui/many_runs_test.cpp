// What bounds the work of the window and of reports for a large sweep. bench/many_runs.cpp times
// it.
#include <QString>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/report/report_text.hpp"

namespace mantissa::test {
namespace {

TEST_F(Window, MoreRunsGiveQtChartsNoMoreSeries) {
  const auto series_for = [&](Index cells) {
    show(made_up_sweep(cells));
    open_page("compare");
    find<ChartView>("loss").repaint();
    EXPECT_THAT(figure("loss").spec().omission.toStdString(),
                HasSubstr("Only the first 48 of " + std::to_string(cells) + " are drawn"));
    return figure("loss").series_count();
  };
  const auto few = series_for(200);
  EXPECT_GT(few, 48);
  EXPECT_EQ(series_for(400), few);
  window->session().set_hidden(0, true);
  QTest::qWait(20);
  EXPECT_EQ(figure("loss").spec().curves.back().source.run.toStdString(),
            runs().comparisons()[ChartOptions{}.max_lines].seeds_label);
}

TEST(ManyRuns, TheCsvHasTheRunsThatAreNotDrawn) {
  const RunSet runs(made_up_sweep(200));
  const TempFolder folder;
  export_file(runs, {{"loss"}}, folder / "loss.csv");
  EXPECT_THAT(read_file(folder / "loss.csv"),
              HasSubstr(runs.comparisons().back().label + "\",loss,100,"));
}

// A PDF is laid out again for each heading that moves to the next page, and a long table
// takes time in the square of its length.
TEST(ManyRuns, AReportNamesEveryRunWithAFindingButGetsNoMoreHeadings) {
  const auto headings_for = [](Index cells) {
    const RunSet runs(made_up_sweep(cells));
    const QString html = QString::fromStdString(join(report_text(runs, {}).pieces, ""));
    EXPECT_THAT(html.section("<h2>Findings", 1).toStdString(),
                HasSubstr(runs.comparisons().back().label));
    for (const QString& table : html.split("<table")) EXPECT_LE(table.count("<tr"), 101);
    return html.count("<h");
  };
  EXPECT_EQ(headings_for(400), headings_for(80));
}

}  // namespace
}  // namespace mantissa::test
