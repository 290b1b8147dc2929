// Sweeps, seeds, lessons, reports and presenting, in the real window.
#include <QAction>
#include <QClipboard>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QTest>

#include <string>
#include <vector>

#include "core/experiments/lesson_file.hpp"
#include "tests/support/process.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/report/report.hpp"
#include "ui/widgets/preferences.hpp"
#include "ui/widgets/result_tabs.hpp"

namespace mantissa::test {
namespace {

TEST_F(Window, ASweepShowsItsTimeFirstAndOpensAgain) {
  open_tab("Sweep");
  type(find("sweep_batch"), "4, 8; 99999");
  click("sweep_start");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  EXPECT_THAT(find<QLabel>("sweep_outlook").text().toStdString(),
              AllOf(HasSubstr("6 cells, of which 2 cannot"), HasSubstr("takes about")));
  EXPECT_TRUE(fs::is_empty(folder.path()));
  click("sweep_start");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  const fs::path saved = runs()[0].folder.parent_path();
  window->session().clear();
  type(find("sweep_batch"), "1");
  window->open(saved.c_str());
  QTest::qWait(20);
  EXPECT_EQ(find<QLineEdit>("sweep_batch").text(), "4, 8, 99999");
  EXPECT_EQ(figure("sweep").spec().curves.at(1).values.at(1),
            100 * runs()[3].summary.quality.accuracy);
  EXPECT_EQ(figure("sweep_map").spec().map.cells.at(2).text, "does not fit");
  EXPECT_EQ(figure("sweep_cost").spec().curves.size(), 2U);
  EXPECT_EQ(recent_paths().value(0), saved.c_str());
}

TEST_F(Window, SeedsDrawAsAMeanWithABand) {
  type(find("seeds"), "3");
  train_to_the_end();
  ASSERT_EQ(runs().size(), 6);
  EXPECT_EQ(cell(1, 1), "3 seeds finished");
  const Curve& curve = figure("loss").spec().curves.at(0);
  const Spread first = over_seeds(runs().comparisons()[0].seeds,
                                  [](const RunRecord& run) { return run.steps[0].main.loss; });
  EXPECT_EQ(curve.values.at(0), first.mean);
  EXPECT_GT(curve.deviations.at(0), 0);
  EXPECT_FALSE(figure("loss").plot().ribbons.at(1).upper.empty());
  window->session().remove(1);
  EXPECT_EQ(runs().size(), 3);
}

TEST_F(Window, ColumnsGiveWayToLongNames) {
  constexpr int memory_ratio = 7;
  const auto& table = find<QTableView>("runs");
  RunRecord run = made_up_run("fp32", {1, 2});
  ASSERT_FALSE(table.isColumnHidden(memory_ratio));
  while (!table.isColumnHidden(memory_ratio)) {
    run.recipe.title += " more";
    ASSERT_LT(run.recipe.title.size(), 300U);
    window->show_results({.runs = {run}}, Earlier::Replace);
    QTest::qWait(1);
    ASSERT_GE(table.columnWidth(0), find<QAbstractItemView>("runs").sizeHintForColumn(0));
  }
  window->resize(1900, 720);
  EXPECT_TRUE(eventually([&] { return !table.isColumnHidden(memory_ratio); }));
}

TEST_F(Window, ResumeFinishesStoppedRunsInTheirPlace) {
  type(find("length"), "2000");
  click("start");
  // Looked for on disk, since the window's news come too seldom to be sure of stopping in time.
  ASSERT_TRUE(eventually([&] { return fs::exists(folder / "fp16/run.json"); }));
  click("stop");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  ASSERT_TRUE(window->session().can_resume());
  click("resume");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  ASSERT_EQ(runs().size(), 2);
  EXPECT_EQ(losses_of(runs()[1]), losses_of(train(window->experiment(), folder / "whole")[1]));
  EXPECT_FALSE(find("resume").isVisible());
}

TEST_F(Window, ALessonTakesThePanelsPlaceAndConcludes) {
  write_file(
      folder / "l.json",
      R"({"title": "<i>T</i>", "question": "?", "tab": "findings", "conclusion": [{"say": "<b>{fp32.steps}"}],
      "experiment": {"precisions": ["fp32"], "settings": {"model": "tiny", "steps": 7}}})");
  window->open_lesson(read_lesson(folder / "l.json"));
  EXPECT_FALSE(window->setup().isVisible());
  EXPECT_EQ(window->tabs().tab_key(), "findings");
  train_to_the_end();
  EXPECT_THAT(find<QLabel>("lesson_conclusion").text().toStdString(), HasSubstr("&lt;b&gt;7"));
  EXPECT_THAT(find<QLabel>("lesson_text").text().toStdString(), HasSubstr("&lt;i&gt;T"));
  click("lesson_close");
  EXPECT_EQ(window->experiment().settings.steps, 7);
  EXPECT_TRUE(window->setup().isVisible());
}

TEST_F(Window, PresentingEnlargesTheTypeAndEscapeEndsIt) {
  train_to_the_end();
  const int default_value = find<ChartView>("loss").fontMetrics().height();
  find<QAction>("present").trigger();
  EXPECT_TRUE(window->isFullScreen());
  EXPECT_GT(find<ChartView>("loss").fontMetrics().height(), 1.2 * default_value);
  QTest::keyClick(window.get(), Qt::Key_Escape);
  EXPECT_FALSE(window->isFullScreen());
  EXPECT_EQ(find<ChartView>("loss").fontMetrics().height(), default_value);
}

TEST_F(Window, ItRemembersItsLayout) {
  window->restore_layout();
  open_tab("Formats");
  window->setup().set_unfolded(true);
  window->close();
  MainWindow next;
  next.restore_layout();
  EXPECT_EQ(next.tabs().tab_key(), "formats");
  EXPECT_TRUE(next.setup().is_unfolded());
}

TEST_F(Window, TheTableCopiesInThreeForms) {
  train_to_the_end();
  for (const auto& [action, beginning] : {std::pair("copy_markdown", "| Run | State"),
                                          {"copy_latex", "\\begin{tabular}"},
                                          {"copy_csv", "Run,State"}}) {
    find<QAction>(action).trigger();
    EXPECT_THAT(QGuiApplication::clipboard()->text().toStdString(),
                AllOf(::testing::StartsWith(beginning), HasSubstr("FP16 mixed")));
  }
}

TEST(Reports, HoldEveryPartInOneFileAndNamesStayText) {
  const TempFolder folder;
  Experiment experiment = small_experiment("dcgan", {"fp32"});
  Recipe own = find_recipe("fp16-pure");
  own.name = "own";
  own.title = "<script>a&b</script>";
  experiment.add(own);
  train(experiment, folder / "runs");
  EXPECT_EQ(
      shell(folder.path(), "mantissa report runs -o r.html && mantissa report runs -o r.pdf").err,
      "");
  const std::string html = read_file(folder / "r.html");
  for (const char* part :
       {"Verdict", "<svg", "<table", "has an underflow in Adam's state", "data:image/png",
        "Settings", "Hardware", "mantissa-cli run", "&lt;script&gt;a&amp;b"})
    EXPECT_THAT(html, HasSubstr(part));
  EXPECT_THAT(html, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("src=\"http"))));
  const std::string printed = shell(folder.path(), "pdftotext -raw r.pdf -").out;
  for (const char* part :
       {"Verdict", "Loss stability", "Spikes", "in Adam's state, and diverged", "Samples",
        "Settings", "Hardware", "mantissa-cli run", "<script>a&b</script>"})
    EXPECT_THAT(printed, HasSubstr(part));
  const ProcessResult refused = shell(folder.path(), "mantissa report runs -o r.doc");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr(".html or .pdf"));
}

TEST_F(Window, ALongRunIsDrawnInPartsUntilItIsWhole) {
  constexpr std::size_t steps = 400'000;
  window->show_results({.runs = {made_up_run("fp32", std::vector(steps, 1.0))}}, Earlier::Replace);
  const auto drawn = [&] {
    const std::vector<Curve>& curves = figure("loss").spec().curves;
    return curves.empty() ? 0 : curves.back().all_values().size();
  };
  EXPECT_LT(drawn(), steps);
  EXPECT_TRUE(eventually([&] { return drawn() == steps; }));
}

TEST(Series, ALongRunCatchesUpOverSeveralFramesToTheSamePlot) {
  std::vector<double> losses(200'000);
  for (std::size_t step = 0; step < losses.size(); ++step)
    losses[step] = std::sin(static_cast<double>(step * step % 1001));
  const RunSet runs({made_up_run("fp32", losses)});
  for (const bool logarithmic : {false, true}) {
    SeriesCache cache;
    ChartSpec spec;
    int frames = 0;
    for (; frames == 0 || cache.is_behind(); ++frames) {
      cache.begin_frame(100'000);
      spec = chart_of("loss", runs, {.logarithmic = logarithmic}, {}, &cache);
    }
    EXPECT_GT(frames, 3);
    const Plot plot = plot_of(spec, {}, 400, 300);
    EXPECT_EQ(plot.curves.at(0).lines, thin_out(losses, spec.scale, plot.x, 200).lines);
    EXPECT_EQ(plot.curves.at(1).lines,
              plot_of(chart_of("loss", runs, {.logarithmic = logarithmic}, {}), {}, 400, 300)
                  .curves.at(1)
                  .lines);
  }
}

}  // namespace

}  // namespace mantissa::test
