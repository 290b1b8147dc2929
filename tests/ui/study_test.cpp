// Sweeps, seeds, reports and long runs, in the real window.
#include <QAction>
#include <QClipboard>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QTest>

#include <string>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/report/report.hpp"
#include "ui/window/places.hpp"

namespace mantissa::test {
namespace {

TEST_F(Window, ASweepShowsItsTimeFirstAndOpensAgain) {
  open_page("sweep");
  type(find("sweep_batch"), "4, 8; 99999");
  click("time_sweep");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  QTest::qWait(20);
  EXPECT_THAT(find<QLabel>("sweep_outlook").text().toStdString(),
              AllOf(HasSubstr("6 cells, of which 2 cannot"), HasSubstr("takes about")));
  EXPECT_TRUE(fs::is_empty(folder.path()));
  click("start");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  const fs::path saved = runs()[0].folder.parent_path();
  window->session().clear();
  type(find("sweep_batch"), "1");
  open(saved);
  QTest::qWait(20);
  EXPECT_EQ(find<QLineEdit>("sweep_batch").text(), "4, 8, 99999");
  EXPECT_EQ(figure("sweep").spec().curves.at(1).values.at(1),
            100 * runs()[3].summary.quality.accuracy);
  choose("sweep_view", 1);
  EXPECT_EQ(figure("sweep_map").spec().map.cells.at(2).text, "does not fit");
  choose("sweep_view", 2);
  EXPECT_EQ(figure("sweep_cost").spec().curves.size(), 2U);
  EXPECT_EQ(recent_experiments().at(0).path, saved.c_str());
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
  EXPECT_FALSE(panel("loss").plot.ribbons.at(1).upper.empty());
  EXPECT_EQ(curve.lowest.at(0), std::min({runs()[0].steps[0].main.loss,
                                          runs().comparisons()[0].seeds[1]->steps[0].main.loss,
                                          runs().comparisons()[0].seeds[2]->steps[0].main.loss}));
}

TEST(Bands, EndAtTheLowestSeedOnlyOnALogAxis) {
  ChartSpec spec;
  Curve& curve = spec.curves.emplace_back();
  curve.values = {8, 8};
  curve.deviations = {7.5, 4};
  curve.lowest = {2, 2};
  const auto bottoms = [&] {
    const Ribbon band = plot_of(spec, {}, 400).ribbons.at(0);
    return std::pair(band.lower.at(0).y(), band.lower.at(1).y());
  };
  EXPECT_EQ(bottoms(), std::pair(0.5, 4.0));
  spec.scale = Scale::Log2;
  EXPECT_EQ(bottoms(), std::pair(1.0, 2.0));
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
  window->library().show_results({.runs = {made_up_run("fp32", std::vector(steps, 1.0))}},
                                 Earlier::Replace);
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
    const Plot plot = plot_of(spec, {}, 400);
    EXPECT_EQ(plot.curves.at(0).lines, thin_out(losses, spec.scale, plot.x, 200).lines);
    EXPECT_EQ(plot.curves.at(1).lines,
              plot_of(chart_of("loss", runs, {.logarithmic = logarithmic}, {}), {}, 400)
                  .curves.at(1)
                  .lines);
  }
}

}  // namespace

}  // namespace mantissa::test
