// Figures and tables for a paper: their layout, their options, and the editor that saves them.
#include <QCheckBox>
#include <QClipboard>
#include <QDialog>
#include <QPlainTextEdit>
#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/numeric/random.hpp"
#include "core/runs/what_if.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "tests/support/process.hpp"
#include "tests/ui/layout_faults.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/charts/caption.hpp"
#include "ui/charts/chart_sheet.hpp"
#include "ui/charts/saved_figures.hpp"
#include "ui/report/report.hpp"

namespace mantissa::test {
namespace {

std::string sheet_faults(const RunSet& runs, const OptionTexts& options) {
  const ExportRequest request = request_from(options, runs);
  const ChartSheet sheet(runs, request);
  QStringList faults = label_faults(sheet.labels(), sheet.size());
  for (std::size_t chart = 0; chart < request.panel_count(); ++chart)
    faults += axis_faults(sheet.figure(chart));
  if (!(sheet.plot_share() >= 0.6))
    faults << QString("the plot has %1 of the height").arg(sheet.plot_share());
  return faults.join('\n').toStdString();
}

std::string words_of(const RunSet& runs, const OptionTexts& options) {
  QStringList words;
  for (const Label& label : ChartSheet(runs, request_from(options, runs)).labels())
    words << label.text();
  return words.join('|').toStdString();
}

void expect_sound_figures(const RunSet& runs, const std::vector<std::string>& charts) {
  for (const std::string& chart : charts) {
    for (const char* preset : {"page", "column", "slide", "wide"})
      EXPECT_EQ(sheet_faults(runs, {{"chart", chart}, {"preset", preset}}), "")
          << runs.size() << " runs, " << chart << ", " << preset;
    if (chart != "all") {
      EXPECT_EQ(sheet_faults(runs, {{"chart", chart}, {"size", "3.4x2.4in"}}), "")
          << runs.size() << " runs, " << chart;
    }
  }
}

TEST(Figures, ThePlotHasThreeFifthsOfTheHeightInEveryPresetAndNoLabelIsCut) {
  for (const auto& [count, diverges] :
       {std::pair(1, false), {3, false}, {8, false}, {8, true}, {48, false}, {48, true}}) {
    const RunSet runs(made_up_runs(count, diverges));
    expect_sound_figures(runs, {"all", "loss", "memory", "speed", "quality", "ranges"});
    if (runs.sweep) expect_sound_figures(runs, {"sweep", "sweep_map", "sweep_cost"});
  }
  const TempFolder folder;
  train(small_experiment("cnn", {"fp32", "fp16", "fp16-pure"}), folder.path());
  expect_sound_figures(RunSet(open_results(folder.path())),
                       {"all", "heatmap", "histogram", "ranges"});
}

TEST(Figures, AnyRangeHasThreeTicks) {
  const RandomStream random(0, Draw::Noise, 0);
  for (Index trial = 0; trial < 3000; ++trial) {
    const auto draw = [&](Index part) {
      return static_cast<double>(random.below(4 * trial + part, 100'000)) / 100'000;
    };
    const auto scale = static_cast<Scale>(trial % 3);
    const double low = 20 * draw(0) - 10;
    const Interval range{low, low + std::pow(10, 5 * draw(1) - 3)};
    const std::vector<Tick> ticks =
        ticks_for(range, scale, 2 + static_cast<int>(8 * draw(2)), draw(3) < 0.5);
    ASSERT_GE(ticks.size(), 3U) << trial;
    for (std::size_t tick = 1; tick < ticks.size(); ++tick) {
      ASSERT_TRUE(range.contains(ticks[tick].position) &&
                  ticks[tick].position > ticks[tick - 1].position)
          << trial;
      ASSERT_NE(ticks[tick].label, ticks[tick - 1].label) << trial;
    }
  }
  EXPECT_EQ(sheet_faults(RunSet(made_up_runs(3)),
                         {{"chart", "loss"}, {"preset", "column"}, {"y-range", "0.52:1.47"}}),
            "");
}

TEST(Figures, ASweepNamesThePrecisionThatDivergedAndItsCaptionIsShort) {
  const RunSet runs(made_up_runs(48));
  EXPECT_THAT(words_of(runs, {{"chart", "sweep"}, {"preset", "column"}}),
              AllOf(HasSubstr("FP16 pure (O3): all diverged"), HasSubstr("12 of 48 runs diverged."),
                    Not(HasSubstr("at step"))));
  const ChartSpec loss = chart_of("loss", runs, {}, {});
  EXPECT_EQ(loss.curves.at(0).colour, loss.curves.at(4).colour);
  EXPECT_NE(loss.curves.at(0).dash, loss.curves.at(4).dash);
  EXPECT_EQ(loss.curves.at(0).dash, loss.curves.at(1).dash);
}

TEST(Figures, TitleCaptionAndRangesFollowTheirOptions) {
  const RunSet runs(made_up_runs(3));
  EXPECT_THAT(
      words_of(runs,
               {{"chart", "loss"}, {"title", "Mine"}, {"caption", "<b>Ours"}, {"hide", "bf16"}}),
      AllOf(HasSubstr("Mine"), HasSubstr("<b>Ours"), Not(HasSubstr("Loss stability")),
            Not(HasSubstr("BF16"))));
  EXPECT_THAT(words_of(runs, {{"title", ""}, {"caption", ""}}),
              AllOf(Not(HasSubstr("Loss stability")), Not(HasSubstr("Test CPU"))));
  const ChartSheet sheet(
      runs,
      request_from({{"chart", "loss"}, {"log", "true"}, {"x-range", ":50"}, {"y-range", "0.1:10"}},
                   runs));
  const Plot& plot = sheet.figure(0).layout().panels.at(0).plot;
  EXPECT_EQ(plot.x, (Interval{0, 50}));
  EXPECT_EQ(plot.y, (Interval{-1, 1}));
  for (const auto& mistake : std::vector<std::pair<OptionTexts, const char*>>{
           {{{"y-range", "2:1"}}, "colon"},
           {{{"x-range", "a:b"}}, "colon"},
           {{{"x-range", "nan:1"}}, "colon"},
           {{{"log", "true"}, {"y-range", "0:1"}}, "above zero"},
           {{{"y-range", "99:"}}, "nothing to draw"},
           {{{"chart", "memory"}, {"x-range", "1:2"}}, "start at zero"},
           {{{"size", "3.4x2.4"}}, "3.4x2.4in"},
           {{{"size", "90x60in"}}, "inches"},
           {{{"hide", "fp7"}}, "no run"},
           {{{"colours", "red"}}, "no option"},
           {{{"caption", std::string(90'000, 'x')}}, "no room"}})
    EXPECT_THAT(refusal_of([&] { words_of(runs, mistake.first); }), HasSubstr(mistake.second));
}

TEST(Figures, AWhatIfNamesEveryRecipeAndItsStepAtEverySize) {
  const TempFolder folder;
  train(small_experiment("cnn", {"fp32"}), folder / "runs");
  const auto exported = [&](const std::string& chart) {
    return shell(folder.path(), "mantissa export runs -o a.csv --chart " + chart + " && cat a.csv");
  };
  EXPECT_THAT(exported("block").err, HasSubstr("no what-if yet"));
  ASSERT_EQ(shell(folder.path(), "mantissa-cli what-if runs").status, 0);
  EXPECT_THAT(exported("block_scales").out, HasSubstr("block scales,0,"));
  const RunSet runs(open_results(folder / "runs"));
  for (const char* preset : {"page", "column", "slide", "wide"}) {
    const std::string words = words_of(runs, {{"chart", "what_if"}, {"preset", preset}});
    for (const Recipe& recipe : runs[0].what_if->recipes)
      EXPECT_THAT(words, HasSubstr("|" + recipe.name + "|")) << preset;
  }
  EXPECT_THAT(words_of(runs, {{"chart", "what_if"}}),
              HasSubstr("after step " + std::to_string(runs[0].settings.steps)));
}

TEST(Figures, EveryOptionSurvivesBeingSaved) {
  const TempFolder folder;
  train(small_experiment("cnn", {"fp32", "fp16", "bf16"}), folder.path());
  const RunSet runs(open_results(folder.path()));
  const OptionTexts options{{"chart", "loss,histogram"},
                            {"preset", "wide"},
                            {"size", "86x60mm"},
                            {"title", ""},
                            {"caption", "c"},
                            {"x-range", "-1:"},
                            {"y-range", "0.5:2"},
                            {"second-y-range", ":9"},
                            {"hide", "bf16"},
                            {"loss-view", "both"},
                            {"smoothing", "raw"},
                            {"log", "true"},
                            {"memory-view", "ops"},
                            {"speed-view", "gpu"},
                            {"gpu", "t4"},
                            {"gan-score", "sliced"},
                            {"across", "lr"},
                            {"measure", "time"},
                            {"beside", "loss"},
                            {"run", "fp16"},
                            {"probe-step", "2"},
                            {"layer", "4"},
                            {"tensor", "weights"},
                            {"recipe", "nvfp4"},
                            {"block", "median"},
                            {"scale-exponent", "7"},
                            {"map", "lost"}};
  EXPECT_EQ(options.size(), figure_options().size());
  EXPECT_EQ(options_of(request_from(options, runs), runs), options);
}

TEST(Figures, TheCommandGivesAPhysicalSizeInEveryFormat) {
  const TempFolder folder;
  train(small_experiment("cnn", {"fp32", "fp16"}), folder / "runs");
  const std::string command =
      "mantissa export runs --chart loss --title '' --no-caption --x-range 1:5 --y-range -1:4 "
      "--name fp16=AMP "
      "--name fp32=Full --colour 'fp16=#123456' --size ";
  EXPECT_EQ(shell(folder.path(), command + "3.4x2.4in -o a.png && " + command +
                                     "86x60mm -o a.svg && " + command + "4x3in -o a.pdf")
                .err,
            "");
  const QImage image(QString::fromStdString(folder / "a.png"));
  EXPECT_EQ(image.size(), QSize(1020, 720));
  EXPECT_NEAR(image.dotsPerMeterX() * 0.0254, 300, 0.1);
  const std::string svg = read_file(folder / "a.svg");
  EXPECT_THAT(svg,
              AllOf(::testing::ContainsRegex(R"(width="(85\.9|86)[0-9.]*mm")"), HasSubstr(">AMP<"),
                    HasSubstr(">Full<"), HasSubstr("#123456"), Not(HasSubstr("Measured"))));
  EXPECT_THAT(shell(folder.path(), "pdfinfo a.pdf").out, HasSubstr("288 x 216 pts"));
  EXPECT_EQ(shell(folder.path(), "mantissa export runs --colour fp16=red -o b.png").status, 2);
}

TEST(Tables, CompileInLatexWithAnyNameAndWithBooktabs) {
  const TempFolder folder;
  RunSet runs(made_up_runs(48));
  runs.set_name(0, R"([a] 100% $x_1^2$ & #{~}\ <é|ü> "β≈1" − µs)");
  runs.set_name(1, "(b) *");
  runs.set_name(2, "* c");
  write_report(runs, {}, folder / "plain.tex");
  write_report(runs, {}, folder / "ruled.tex",
               {.columns = "run, Test,memory", .uses_booktabs = true});
  write_report(runs, {}, folder / "grid.tex", {.is_grid = true, .uses_booktabs = true});
  EXPECT_THAT(read_file(folder / "ruled.tex"),
              HasSubstr("{lrr}\n\\toprule\nRun & Test & Memory \\\\\n\\midrule\n"));
  write_file(folder / "paper.tex", R"(\documentclass{article}\usepackage{booktabs}\begin{document}
\input{plain}\newpage\input{ruled}\newpage\input{grid}\end{document})");
  const ProcessResult compiled =
      shell(folder.path(), "pdflatex -halt-on-error paper && pdftotext paper.pdf -");
  EXPECT_EQ(compiled.status, 0) << compiled.out;
  EXPECT_THAT(compiled.out,
              AllOf(HasSubstr("(b) *, batch 16"), HasSubstr("100%"), HasSubstr("by batch")));
  EXPECT_THAT(
      refusal_of([&] { write_report(runs, {}, folder / "t.md", {.columns = "run,colour"}); }),
      HasSubstr("no column \"colour\""));
}

TEST_F(Window, TheEditorsChoicesAreKeptAndTheCommandDrawsTheSameFigure) {
  train_to_the_end();
  window->session().rename(1, "AMP");
  find<QAction>("export").trigger();
  auto& chart = find<QComboBox>("chart");
  chart.setCurrentIndex(chart.findData("loss"));
  choose("preset", 1);
  type(find("title"), "Mine");
  click("has_caption");
  type(find("y-range"), "3:1");
  EXPECT_TRUE(eventually([&] { return text_of("problem").find("colon") != std::string::npos; }));
  type(find("y-range"), "1:3");
  type(find("figure_height"), "2.4");
  type(find("path"), QString::fromStdString(folder / "absent/a.svg"));
  click("save");
  EXPECT_THAT(text_of("problem"), HasSubstr("Cannot write"));
  type(find("path"), QString::fromStdString(folder / "a.svg"));
  click("save");
  click("copy_command");
  EXPECT_THAT(read_file(folder / "a.svg"),
              AllOf(HasSubstr(">Mine<"), HasSubstr(">AMP<"), HasSubstr("height=\"60.9")));
  const TempFolder elsewhere;
  EXPECT_EQ(shell(elsewhere.path(), QGuiApplication::clipboard()->text().toStdString()).err, "");
  const std::string command = "mantissa export " + folder.path().string() + " --chart loss ";
  EXPECT_EQ(shell(elsewhere.path(), command + "-o b.svg && " + command + "--plain -o c.svg && " +
                                        command + "-o d.csv")
                .err,
            "");
  for (const char* name : {"a.svg", "b.svg"})
    EXPECT_EQ(
        shell(elsewhere.path(), fmt::format("diff {} {} | head", name, (folder / "a.svg").string()))
            .out,
        "");
  for (const char* name : {"c.svg", "d.csv"})
    EXPECT_THAT(read_file(elsewhere / name), Not(HasSubstr("AMP"))) << name;

  click("part_table");
  click("booktabs");
  click("column_spikes");
  click("copy");
  const std::string table = QGuiApplication::clipboard()->text().toStdString();
  EXPECT_THAT(table, AllOf(HasSubstr("\\toprule"), HasSubstr("AMP"), Not(HasSubstr("Spikes"))));
  click("close_export");
  EXPECT_EQ(shell(elsewhere.path(),
                  "mantissa report " + folder.path().string() + " -o t.tex && cat t.tex")
                .out,
            table);

  QTest::qWait(1);
  open(folder.path());
  click("loss_maximise");
  find<QAction>("export").trigger();
  EXPECT_EQ(find<QLineEdit>("title").text(), "Mine");
  EXPECT_FALSE(find<QCheckBox>("has_caption").isChecked());
}

TEST(Figures, TwoMeasuresOfASweepStandSideBySideOverOneLegend) {
  const RunSet runs(made_up_runs(48));
  for (const char* preset : {"page", "column", "slide", "wide"}) {
    const OptionTexts options{{"chart", "sweep"}, {"beside", "memory"}, {"preset", preset}};
    EXPECT_EQ(sheet_faults(runs, options), "") << preset;
    const QString words = QString::fromStdString(words_of(runs, options));
    EXPECT_TRUE(words.contains("Accuracy (%)") && words.contains("Memory (MiB)")) << preset;
    EXPECT_EQ(words.count("BF16 mixed"), 1) << preset;
  }
  const ChartSheet sheet(
      runs,
      request_from({{"chart", "sweep"}, {"beside", "memory"}, {"second-y-range", "1:9"}}, runs));
  EXPECT_EQ(sheet.figure(1).layout().panels.at(0).plot.y, (Interval{1, 9}));
}

TEST(Tables, SayWhyAValueIsMissingAndEstimateTheirWidthInLatex) {
  const RunSet runs(made_up_runs(8));
  const TableRequest request{.columns = "run,test,memory", .has_differences = false};
  EXPECT_THAT(table_text(runs, {}, request, "md"),
              AllOf(HasSubstr("diverged"), Not(::testing::ContainsRegex(R"(% \()"))));
  EXPECT_THAT(table_text(runs, {}, {}, "md"), ::testing::ContainsRegex(R"(% \()"));
  EXPECT_THAT(to_latex({{"Run", "Test"}, {"a (-1)", "72% (-0.5)"}}),
              HasSubstr(R"(a (-1) & 72\% ($-$0.5))"));
  const TempFolder folder;
  write_file(folder / "p.tex", R"(\documentclass{article}\begin{document}\sbox0{\small )" +
                                   table_text(runs, {}, request, "tex") +
                                   R"(}\typeout{WIDTH \the\wd0}\end{document})");
  const std::string log = shell(folder.path(), "pdflatex -halt-on-error p").out;
  const double inches = std::stod(log.substr(log.find("WIDTH ") + 6)) / 72.27;
  EXPECT_NEAR(table_inches(runs, {}, request), inches, 0.1 * inches);
}

TEST_F(Window, AnotherMeasureGetsItsOwnTitleAndRangeAtTheSameSize) {
  show(made_up_runs(48));
  find<QAction>("export").trigger();
  const QDialog* editor = window->findChild<QDialog*>();
  choose("preset", 2);
  type(find("title"), "Accuracy");
  type(find("y-range"), "900:1000");
  EXPECT_TRUE(eventually([&] { return text_of("problem").starts_with("No value lies"); }));
  find<QComboBox>("grid_measure").setCurrentText("memory");
  EXPECT_EQ(find<QLineEdit>("title").text() + find<QLineEdit>("y-range").text(), "");
  EXPECT_EQ(find<QComboBox>("preset").currentIndex(), 2);
  find<QComboBox>("measure", editor).setCurrentText("quality");
  EXPECT_EQ(find<QLineEdit>("title").text(), "Accuracy");
  find<QComboBox>("preset").setCurrentIndex(1);
  type(find("title"), "Narrow");
  click("has_caption");
  find<QComboBox>("beside").setCurrentText("memory");
  EXPECT_FALSE(find<QCheckBox>("has_caption").isChecked());
  EXPECT_TRUE(find("second-y-range").isVisible());
  find<QComboBox>("beside").setCurrentIndex(0);
  EXPECT_EQ(find<QLineEdit>("title").text(), "Narrow");
  find<QComboBox>("preset").setCurrentIndex(2);
  EXPECT_EQ(find<QLineEdit>("title").text(), "Accuracy");
}

TEST_F(Window, AFigureThatWasSavedAsAFileOpensAsItWasAfterAnyEdits) {
  train_to_the_end();
  find<QAction>("export").trigger();
  EXPECT_FALSE(find("saved_figure").isVisible());
  choose("preset", 2);
  for (const char* name : {"first", "second"}) {
    type(find("title"), name);
    type(find("path"), QString(folder.path().c_str()) + "/" + name + ".pdf");
    click("save");
  }
  type(find("title"), "Meant for one column");
  find<QComboBox>("preset").setCurrentIndex(1);
  find<QComboBox>("chart").setCurrentIndex(1);
  click("close_export");
  QTest::qWait(1);
  window->library().show_results(open_results(runs().folder()), Earlier::Replace);

  find<QAction>("export").trigger();
  auto& saved = find<QComboBox>("saved_figure");
  ASSERT_EQ(saved.count(), 2);
  for (const auto& [place, name] : {std::pair(1, "second"), {0, "first"}}) {
    Q_EMIT saved.activated(place);
    EXPECT_EQ(find<QLineEdit>("title").text(), name);
    EXPECT_EQ(find<QComboBox>("preset").currentIndex(), 2);
    EXPECT_EQ(find<QLineEdit>("path").text().toStdString(), folder / (std::string(name) + ".pdf"));
  }
}

TEST_F(Window, AnotherMeasureKeepsThePresetAndASecondPanelKeepsTheTexts) {
  show(made_up_runs(48));
  find<QAction>("export").trigger();
  choose("preset", 2);
  type(find("title"), "Wide");
  auto& measure = find<QComboBox>("measure", window->findChild<QDialog*>());
  measure.setCurrentText("memory");
  find<QComboBox>("preset").setCurrentIndex(1);
  measure.setCurrentText("quality");
  EXPECT_EQ(find<QLineEdit>("title").text(), "Wide");
  EXPECT_EQ(find<QComboBox>("preset").currentIndex(), 1);
  find<QComboBox>("beside").setCurrentText("memory");
  type(find("title"), "Short");
  type(find("y-range"), "1:2");
  find<QComboBox>("beside").setCurrentIndex(0);
  EXPECT_EQ(find<QLineEdit>("title").text() + find<QLineEdit>("y-range").text(), "Short1:2");
}

TEST(Figures, TheCaptionSaysWhichSpeedIsAnEstimate) {
  const RunSet runs(made_up_runs(48));
  for (const OptionTexts& options :
       std::vector<OptionTexts>{{{"speed-view", "gpu"}},
                                {{"chart", "speed"}, {"gpu", "t4"}},
                                {{"chart", "sweep"}, {"measure", "estimate"}, {"gpu", "t4"}}}) {
    const ExportRequest request = request_from(options, runs);
    for (const std::string& caption : {short_caption(runs, request), full_caption(runs, request)})
      EXPECT_THAT(caption, HasSubstr("is estimated for PyTorch"));
    EXPECT_THAT(short_caption(runs, request), Not(HasSubstr("Measured")));
  }
  EXPECT_THAT(short_caption(runs, request_from({{"chart", "loss"}, {"gpu", "t4"}}, runs)),
              AllOf(HasSubstr("Measured on"), Not(HasSubstr("estimated"))));
}

TEST(Figures, EachViewKeepsItsOwnTitleAndARunThatHasGoneBreaksNoCommand) {
  const TempFolder folder;
  train(small_experiment("cnn", {"fp32", "fp16"}), folder.path());
  RunSet runs(open_results(folder.path()));
  runs.edit_view([](SavedView& view) {
    keep_figure(view, {{"chart", "loss"}, {"title", "Loss"}, {"hide", "gone,fp16"}});
    keep_figure(view,
                {{"chart", "loss"}, {"loss-view", "scale"}, {"title", "Old"}, {"preset", "wide"}});
    keep_figure(
        view, {{"chart", "loss"}, {"loss-view", "scale"}, {"title", "Scale"}, {"preset", "wide"}});
    keep_figure(view, {{"chart", "histogram"}, {"run", "gone"}, {"layer", "99"}});
  });
  EXPECT_EQ(runs.view().figures.size(), 3U);
  const auto drawn = [&](const OptionTexts& given) {
    return request_from(over_saved_figure(given, runs), runs);
  };
  EXPECT_EQ(drawn({{"chart", "loss"}}).title, "Scale");
  EXPECT_EQ(drawn({{"chart", "loss"}, {"loss-view", "loss"}}).title, "Loss");
  EXPECT_THAT(drawn({{"chart", "loss"}, {"loss-view", "loss"}}).options.left_out, ElementsAre(1));
  EXPECT_EQ(drawn({{"chart", "loss"}, {"loss-view", "gradient"}}).title, std::nullopt);
  EXPECT_EQ(drawn({{"chart", "histogram"}}).options.run, no_run);
  runs.edit_view([](SavedView& view) {
    keep_figure(
        view,
        {{"chart", "loss"}, {"loss-view", "scale"}, {"title", "Narrow"}, {"preset", "column"}});
  });
  EXPECT_EQ(drawn({{"chart", "loss"}}).title, "Narrow");
  EXPECT_EQ(drawn({{"chart", "loss"}, {"preset", "wide"}}).title, "Scale");
}

TEST_F(Window, TheEditorKeepsEachChartsTitleAndItsCommandMakesTheSameCsvTable) {
  train_to_the_end();
  window->session().rename(1, "-AMP");
  window->session().set_hidden(0, true);
  find<QAction>("export").trigger();
  auto& chart = find<QComboBox>("chart");
  for (const char* key : {"loss", "memory"}) {
    chart.setCurrentIndex(chart.findData(key));
    type(find("title"), key);
  }
  chart.setCurrentIndex(chart.findData("speed"));
  click("part_table");
  click("column_spikes");
  type(find("path"), QString::fromStdString(folder / "t.csv"));
  click("save");
  click("copy_command");
  click("close_export");
  SavedView saved = read_view(folder.path());
  EXPECT_EQ(saved.figures.size(), 2U);
  EXPECT_EQ(saved.figures["loss"]["title"] + saved.figures["memory"]["title"], "lossmemory");
  const TempFolder elsewhere;
  EXPECT_EQ(shell(elsewhere.path(), QGuiApplication::clipboard()->text().toStdString()).err, "");
  EXPECT_EQ(read_file(elsewhere / "t.csv"), read_file(folder / "t.csv"));
}

}  // namespace
}  // namespace mantissa::test
