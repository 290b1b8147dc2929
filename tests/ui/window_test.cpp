// The window, driven by clicks and keys.
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <QTextBlock>
#include <QTextBrowser>
#include <QToolButton>
#include <QToolTip>

#include "core/runs/run_folder.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/controls/appearance.hpp"
#include "ui/pages/samples_view.hpp"

namespace mantissa::test {
namespace {

TEST_F(Window, StartFillsTheChartsAndTheTable) {
  EXPECT_FALSE(find<QAction>("export").isEnabled());
  EXPECT_EQ(page_key(), "welcome");
  click("bf16");
  train_to_the_end();
  ASSERT_EQ(runs().size(), 3);
  EXPECT_EQ(losses_of(runs()[2]), losses_of(open_runs(folder / "bf16").front()));
  EXPECT_EQ(figure("loss").spec().curves.size(), 6U);
  EXPECT_EQ(figure("memory").spec().bars.size(), 3U);
  EXPECT_EQ(figure("speed").spec().bars.size(), 3U);
  EXPECT_EQ(cell(2, 0), "BF16 mixed");
  EXPECT_EQ(cell(2, 1), "finished");
  EXPECT_EQ(figure("loss").spec().beneath->curves.size(), 4U);
  EXPECT_THAT(text_of("status"), HasSubstr("Saved in"));
  EXPECT_TRUE(find<QAction>("export").isEnabled());
  EXPECT_FALSE(window->setup().isVisible());
  EXPECT_THAT(text_of("summary"), HasSubstr("batch 8 · 6 steps"));
}

TEST_F(Window, PauseHoldsResumeGoesOnAndStopSaves) {
  start_endless();
  EXPECT_THAT(text_of("status"), HasSubstr("left"));
  const auto steps = [&] { return runs()[0].steps.size() + runs()[1].steps.size(); };
  click("pause");
  std::size_t held = 0;
  ASSERT_TRUE(eventually([&] {
    held = steps();
    QTest::qWait(300);
    return steps() == held;
  }));
  click("pause");
  ASSERT_TRUE(eventually([&] { return steps() > held; }));
  click("pause");
  click("stop");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  EXPECT_THAT(cell(0, 1), HasSubstr("stopped"));
  EXPECT_EQ(losses_of(open_runs(folder.path())[1]), losses_of(runs()[1]));
}

TEST_F(Window, ClosingSavesTheRuns) {
  start_endless();
  const std::size_t seen = runs()[1].steps.size();
  window->close();
  window.reset();
  const RunRecord saved = open_runs(folder.path()).at(1);
  EXPECT_EQ(saved.summary.status, Status::Stopped);
  EXPECT_EQ(saved.summary.reason, "");
  EXPECT_GE(saved.steps.size(), seen);
  EXPECT_TRUE(fs::exists(saved.folder / "weights.safetensors"));
}

TEST_F(Window, NewRunsJoinOrReplaceEarlierOnes) {
  train_to_the_end();
  click("setup");
  click("keep");
  click("fp32");
  type(find("batch"), "16");
  train_to_the_end();
  ASSERT_EQ(runs().size(), 3);
  EXPECT_EQ(cell(2, 0), "FP16 mixed (O1), batch 16");
  EXPECT_THAT(cell(1, 7), HasSubstr("×"));
  EXPECT_EQ(cell(2, 7), "–");
  click("keep");
  train_to_the_end();
  EXPECT_EQ(runs().size(), 1);
  EXPECT_EQ(open_runs(folder.path()).size(), 4U);
}

TEST_F(Window, SaysWhyThereIsNoGpuAndNeverSwapsADeviceThatIsGone) {
  Experiment saved = small_experiment("cnn", {"fp32"});
  saved.settings.device = "cuda:1";
  window->setup().set_experiment(saved);
  const auto& devices = find<QComboBox>("device");
  ASSERT_TRUE(eventually([&] { return find<QLabel>("estimate").text().contains("no GPU"); }));
  EXPECT_THAT(devices.itemText(1).toStdString(),
              AllOf(HasSubstr("Native: FP64, FP32"), HasSubstr("Emulated: TF32, FP16")));
  EXPECT_THAT(devices.itemText(2).toStdString(), HasSubstr("No GPU: MANTISSA_CUDA_MODULE"));
  EXPECT_EQ(window->setup().experiment().settings.device, "cuda:1");
}

TEST_F(Window, ARefusalNamesItsCauseAndKeepsTheCharts) {
  train_to_the_end();
  type(find("resolution"), "5");
  ASSERT_TRUE(eventually([&] { return find<QLabel>("estimate").text().contains("8 or more"); }));
  train_to_the_end();
  EXPECT_THAT(dismiss_problem(), HasSubstr("8 or more"));
  type(find("lr"), "fast");
  click("start");
  EXPECT_THAT(dismiss_problem(), HasSubstr("Learning rate cannot be \"fast\""));
  EXPECT_EQ(runs().size(), 2);
}

TEST_F(Window, AdvancedSettingsReachTheRunAndComeBackWithIt) {
  choose("model", 2);
  choose("optimizer", 1);
  type(find("momentum"), "0,5");
  type(find("loss_scale"), "128");
  type(find("depth"), "3");
  train_to_the_end();
  const Settings used = runs()[0].settings;
  EXPECT_EQ(used.model, "mlp");
  EXPECT_EQ(used.momentum, 0.5);
  EXPECT_EQ(used.depth, 3);
  EXPECT_EQ(runs()[0].steps[0].main.loss_scale, 128);
  window->setup().set_experiment({});
  show(open_results(folder.path()));
  train_to_the_end();
  EXPECT_EQ(runs().size(), 2);
  EXPECT_EQ(runs()[0].settings, used);
}

TEST_F(Window, ScrollingOverASettingLeavesItAlone) {
  const Experiment before = window->setup().experiment();
  for (const char* name : {"batch", "length", "data"}) {
    QWheelEvent wheel({5, 5}, {}, {}, {0, -120}, {}, {}, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&find(name), &wheel);
  }
  EXPECT_EQ(window->setup().experiment().settings, before.settings);
}

TEST_F(Window, RunsThatJoinOpenedOnesAreSavedWithThem) {
  train(small_experiment("cnn", {"bf16"}), folder / "saved");
  show(open_results(folder / "saved"));
  window->setup().set_folder({});
  click("keep");
  train_to_the_end();
  EXPECT_EQ(open_runs(folder / "saved").size(), 2U);
}

TEST_F(Window, HoverShowsValuesAndADragZooms) {
  train_to_the_end();
  auto& view = find<ChartView>("loss");
  const auto at = [&](double step, double height) {
    return panel("loss").from_axes({step, panel("loss").plot.y.at(height)}).toPoint();
  };

  QTest::mouseMove(window->windowHandle(), view.mapTo(window.get(), at(3, 0.5)));
  EXPECT_THAT(QToolTip::text().toStdString(),
              AllOf(HasSubstr("Step: 3"),
                    HasSubstr(value_text(runs()[0].steps[2].main.loss).toStdString())));
  QTest::mousePress(&view, Qt::LeftButton, {}, at(2, 0.2));
  QTest::mouseRelease(&view, Qt::LeftButton, {}, at(5, 0.8));
  EXPECT_NEAR(panel("loss").plot.x.low, 2, 0.05);
  EXPECT_NEAR(panel("loss").plot.x.high, 5, 0.05);
  EXPECT_NEAR(present(window->state().steps().cursor()), 3, 0.05);
  pick("speed_view", 1);
  EXPECT_EQ(panel("speed").plot.x, panel("loss").plot.x);
  click("loss_reset");
  EXPECT_EQ(panel("loss").plot.x, (Interval{0, 6}));
  QTest::keyClick(&view, Qt::Key_Plus);
  EXPECT_LT(panel("loss").plot.x.size(), 6);
}

TEST_F(Window, EveryViewDrawsInLightAndDark) {
  click("fp16-pure");
  train_to_the_end();
  open_page("table");
  EXPECT_THAT(text_of("notes"), HasSubstr("FP16 pure (O3) diverged"));
  open_page("compare");
  for (const Appearance appearance : {Appearance::Dark, Appearance::Light}) {
    set_appearance(appearance);
    for (const char* chart : {"loss", "memory", "speed"}) {
      const std::string box = std::string(chart) + "_view";
      for (int view = 0; view < find<QActionGroup>(box.c_str()).actions().size(); ++view) {
        pick(box.c_str(), view);
        find<QAction>("log").trigger();
        EXPECT_FALSE(figure(chart).spec().is_empty()) << box << view;
        EXPECT_TRUE(eventually([&] {
          return find<ChartView>(chart).grab().toImage().pixelColor(0, 0) ==
                 Theme{appearance == Appearance::Dark}.paper();
        }));
      }
    }
  }
}

TEST_F(Window, AGanShowsItsSamplesBesideRealImages) {
  choose("model", 1);
  train_to_the_end();
  open_page("samples");
  EXPECT_EQ(runs()[1].samples.width, 4 * 16);
  EXPECT_EQ(runs()[1].samples.pixels, open_runs(folder.path())[1].samples.pixels);
  const auto& samples = dynamic_cast<SamplesView&>(find("samples"));
  ASSERT_TRUE(eventually([&] { return samples.real_images().size() >= 32; }));
  EXPECT_EQ(samples.real_images().front().size(), QSize(16, 16));
}

TEST_F(Window, AnyChartMaximisesAndIsThenExportedAlone) {
  train_to_the_end();
  const int width = find("memory").width();
  click("memory_maximise");
  EXPECT_TRUE(eventually([&] { return find("memory").width() > 3 * width; }));
  EXPECT_FALSE(find<ChartView>("loss").isVisible() || find("result_card").isVisible());
  EXPECT_THAT(window->places().as_shown().charts, ElementsAre(ChartId("memory")));
  click("memory_maximise");
  EXPECT_TRUE(find<ChartView>("loss").isVisible() && find("result_card").isVisible());
}

TEST_F(Window, HelpOpensTheManualAndTheGlossaryAndFollowsLinks) {
  find<QAction>("glossary").trigger();
  auto& page = find<QTextBrowser>("help_text");
  EXPECT_THAT(page.toPlainText().toStdString(), HasSubstr("Loss scale"));
  Q_EMIT page.anchorClicked(QUrl("window.md#keyboard-and-mouse"));
  EXPECT_EQ(page.textCursor().block().text(), "Keyboard and mouse");
  type(find("help_search"), "gres");
  EXPECT_EQ(page.textCursor().selectedText().toLower(), "gres");
}

}  // namespace
}  // namespace mantissa::test
