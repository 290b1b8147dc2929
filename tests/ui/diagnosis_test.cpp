// From a failure to its cause and its fix, by clicks and keys.
#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSlider>
#include <QTabWidget>
#include <QTableWidget>

#include "core/base/files.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/charts/chart_export.hpp"
#include "ui/widgets/recipe_list.hpp"

namespace mantissa::test {
namespace {

class DiagnosisTabs : public Window {
 protected:
  const ChartSpec& spec(const char* name) const { return find<ChartView>(name).figure().spec(); }
};

TEST_F(DiagnosisTabs, AFindingsButtonTrainsTheFixedRunBesideIt) {
  window->setup().set_experiment(small_experiment("mlp", {"fp16-pure"}));
  train_to_the_end();
  open_tab("Findings (1)");
  EXPECT_THAT(find<QLabel>("finding").text().toStdString(),
              HasSubstr("the tensor 1.weight, in the op update"));
  click("fix");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  ASSERT_EQ(runs().size(), 2);
  EXPECT_EQ(runs()[1].summary.status, Status::Finished);
  EXPECT_EQ(runs()[1].recipe.optimizer, Format::FP32);
}

TEST_F(DiagnosisTabs, MoreSeedsAreOfferedAndPairedWithTheFirst) {
  window->setup().set_experiment(small_experiment("tiny", {"fp32", "bf16"}));
  train_to_the_end();
  open_tab("Findings");
  EXPECT_THAT(find<QLabel>("full_verdict").text().toStdString(),
              AllOf(HasSubstr("one seed"), HasSubstr("No warning has come from 2 probes.")));
  click("more_seeds");
  ASSERT_TRUE(eventually([&] { return is_idle() && runs().size() == 6; }));
  EXPECT_EQ(runs().comparisons()[1].difference.value_or(PairedDifference{}).pairs, 3);
}

TEST_F(DiagnosisTabs, RunsWithNoProbeAreNotCalledSound) {
  Experiment experiment = small_experiment("tiny", {"fp16"});
  experiment.settings.probe_every = 0;
  window->setup().set_experiment(experiment);
  train_to_the_end();
  open_tab("Findings");
  EXPECT_THAT(find<QLabel>("full_verdict").text().toStdString(),
              HasSubstr("No run has been probed"));
}

TEST_F(DiagnosisTabs, TheSliderShowsWhatAScaleWouldDoAndEveryChartExports) {
  Experiment experiment = small_experiment("cnn", {"fp32", "fp16"});
  experiment.settings.probe_every = 2;
  experiment.settings.loss_scale = LossScale{};
  window->setup().set_experiment(experiment);
  train_to_the_end();
  open_tab("Numerics");
  EXPECT_EQ(spec("heatmap").map.cells.size(), 3 * 7);
  EXPECT_THAT(spec("histogram").subtitle.toStdString(),
              AllOf(HasSubstr("0 (conv), step 5"), HasSubstr(" 0.0% overflow")));
  QTest::keyClick(&find<QSlider>("scale"), Qt::Key_End);
  EXPECT_THAT(spec("histogram").subtitle.toStdString(),
              AllOf(HasSubstr("at this scale: 0.0% flush"), Not(HasSubstr(" 0.0% overflow"))));

  auto& map = find<ChartView>("heatmap");
  QTest::mouseClick(map.viewport(), Qt::LeftButton, {},
                    map.figure().from_axes({2.5, 0.5}).toPoint());
  EXPECT_THAT(spec("histogram").subtitle.toStdString(), HasSubstr("14 (linear), step 3"));

  for (const ChartId kind : std::initializer_list<ChartId>{"quality", "heatmap", "histogram"}) {
    for (const std::string suffix : {"png", "svg", "pdf", "csv"}) {
      export_file(runs(), {{kind}}, folder / ("chart." + suffix));
    }
    EXPECT_THAT(read_file(folder / "chart.csv"),
                HasSubstr("\n" + std::string(kind->key) + ",FP16 mixed (O1),"));
    EXPECT_THAT(read_file(folder / "chart.svg"), HasSubstr("FP16 mixed"));
  }
}

TEST_F(DiagnosisTabs, APausedRunIsSteppedChangedAndForked) {
  Experiment experiment = small_experiment("cnn", {"fp32"});
  experiment.settings.steps = 1'000'000;
  window->setup().set_experiment(experiment);
  click("start");
  ASSERT_TRUE(eventually([&] { return runs().size() == 1 && runs()[0].steps.size() > 5; }));
  click("pause");
  const auto enter = [&](const char* name, const QString& text) {
    type(find(name), text);
    QTest::keyClick(&find(name), Qt::Key_Return);
  };
  enter("live_lr", "fast");
  EXPECT_THAT(dismiss_problem(), HasSubstr("learning rate cannot be \"fast\""));
  enter("live_lr", "0,01");
  ASSERT_TRUE(eventually([&] { return runs()[0].changes.size() == 1; }));
  const std::size_t steps = runs()[0].steps.size();
  EXPECT_EQ(runs()[0].changes[0].value, 0.01);

  QMenu& forks = *find<QPushButton>("fork").menu();
  Q_EMIT forks.aboutToShow();
  forks.findChild<QAction*>("fork_bf16")->trigger();
  ASSERT_TRUE(eventually([&] { return runs().size() == 2; }));
  click("step");
  click("step");
  ASSERT_TRUE(eventually([&] { return runs()[1].steps.size() >= steps + 2; }));
  QTest::qWait(250);
  EXPECT_EQ(runs()[0].steps.size(), steps + 2);
  EXPECT_EQ(runs()[1].steps.size(), steps + 2);
  EXPECT_EQ(window->session().activity(), Activity::Paused);
  EXPECT_THAT(spec("loss").marks.back().labels, ElementsAre("lr 0.01", "forked from FP32"));
}

TEST_F(DiagnosisTabs, ARecipeFromTheEditorTrainsAndAMistakeKeepsItOpen) {
  find<QPushButton>("new_recipe").click();
  type(find("recipe_title"), "<i>Mine</i> & co");
  type(find("activations"), "e9m9");
  type(find("layer_0"), "fp32");
  const auto& dialog = *find("activations").window();
  click("ok");
  EXPECT_THAT(find<QLabel>("problem", &dialog).text().toStdString(),
              HasSubstr("no format \"e9m9\""));
  type(find("activations"), "e6m5");
  click("ok");
  train_to_the_end();
  ASSERT_EQ(runs().size(), 3);
  EXPECT_EQ(runs()[2].recipe.activations, parse_format("e6m5"));
  EXPECT_THAT(runs()[2].recipe.layers, ElementsAre(LayerFormat{"0"}));
  EXPECT_EQ(runs().comparisons()[2].label, "<i>Mine</i> & co");
}

TEST_F(DiagnosisTabs, AutoTunesChoiceCanBeUsedAndTakenHome) {
  Experiment experiment = small_experiment("cnn", {"bf16"});
  experiment.settings.validation = 40;
  window->setup().set_experiment(experiment);
  open_tab("Auto-tune");
  choose("offers", 1);
  type(find("trial_steps"), "3");
  type(find("tolerance"), "50");
  click("auto_tune");
  ASSERT_TRUE(eventually([&] { return is_idle() && find("use_choice").isVisible(); }));
  EXPECT_THAT(find<QLabel>("conclusion").text().toStdString(), HasSubstr("Use BF16 mixed"));
  ASSERT_TRUE(eventually([&] { return spec("tuning").curves.size() == 3; }));
  click("use_choice");
  EXPECT_THAT(window->setup().experiment().precisions, ElementsAre("fp32", "bf16"));
  click("export_choice");
  ASSERT_TRUE(eventually([&] { return find("save_code").isEnabled(); }));
  EXPECT_THAT(find<QPlainTextEdit>("code").toPlainText().toStdString(),
              HasSubstr("dtype=torch.bfloat16"));
}

TEST_F(DiagnosisTabs, TheFormatsTabShowsANumberEverywhereAndFlipsItsBits) {
  open_tab("Formats");
  const auto& table = find<QTableWidget>("formats");
  const auto cell = [&](Format format, int column) {
    return table.item(static_cast<int>(format), column)->text().toStdString();
  };
  type(find("number"), "65520");
  EXPECT_EQ(cell(Format::FP16, 2), "overflow");
  EXPECT_EQ(cell(Format::BF16, 1), "65536");
  EXPECT_EQ(cell(Format::E4M3, 2), "saturated");
  type(find("number"), "1");
  click("bit9");
  click("bit15");
  EXPECT_EQ(find<QLineEdit>("number").text(), "-1.5");
  EXPECT_EQ(cell(Format::E5M2, 3), "-1.75");
}

}  // namespace
}  // namespace mantissa::test
