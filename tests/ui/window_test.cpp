// The window, driven by clicks and keys.
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QSpinBox>
#include <QTabBar>
#include <QToolButton>
#include <QToolTip>

#include "core/runs/run_folder.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/charts/annotations.hpp"
#include "ui/widgets/appearance.hpp"

namespace mantissa::test {
namespace {

TEST_F(Window, StartFillsTheChartsAndTheTable) {
  EXPECT_FALSE(find<QToolButton>("export").isEnabled());
  click("bf16");
  train_to_the_end();
  ASSERT_EQ(runs().size(), 3);
  EXPECT_EQ(losses_of(runs()[2]), losses_of(open_runs(folder / "bf16").front()));
  EXPECT_EQ(figure("loss").spec().curves.size(), 6U);
  EXPECT_EQ(figure("memory").spec().bars.size(), 3U);
  EXPECT_EQ(figure("speed").spec().bars.size(), 3U);
  EXPECT_EQ(cell(2, 0), "BF16 mixed");
  EXPECT_EQ(cell(2, 1), "finished");
  EXPECT_EQ(find<QProgressBar>("progress").text(), "done");
  EXPECT_TRUE(find<QToolButton>("export").isEnabled());
}

TEST_F(Window, PauseHoldsResumeGoesOnAndStopSaves) {
  start_endless();
  EXPECT_THAT(find<QProgressBar>("progress").text().toStdString(), HasSubstr("left"));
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
  EXPECT_THAT(devices.itemText(1).toStdString(), HasSubstr("Native: FP64, FP32. Emulated"));
  EXPECT_THAT(devices.itemText(2).toStdString(), HasSubstr("No GPU: MANTISSA_CUDA_MODULE"));
  EXPECT_EQ(window->setup().experiment().settings.device, "cuda:1");
}

TEST_F(Window, ARefusalNamesItsCauseAndKeepsTheCharts) {
  train_to_the_end();
  type(find("resolution"), "5");
  ASSERT_TRUE(eventually([&] { return find<QLabel>("estimate").text().contains("8 or more"); }));
  train_to_the_end();
  EXPECT_THAT(dismiss_problem(), HasSubstr("8 or more"));
  click("advanced");
  type(find("lr"), "fast");
  click("start");
  EXPECT_THAT(dismiss_problem(), HasSubstr("Learning rate cannot be \"fast\""));
  EXPECT_EQ(runs().size(), 2);
}

TEST_F(Window, AdvancedSettingsReachTheRunAndComeBackWithIt) {
  click("advanced");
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
  window->show_results(open_results(folder.path()), Earlier::Replace);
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
  window->show_results(open_results(folder / "saved"), Earlier::Replace);
  window->setup().set_folder({});
  click("keep");
  train_to_the_end();
  EXPECT_EQ(open_runs(folder / "saved").size(), 2U);
}

TEST_F(Window, AClickOnTheLegendHidesARunEverywhere) {
  train_to_the_end();
  const auto click_legend = [&] {
    QTest::mouseClick(find<ChartView>("loss").viewport(), Qt::LeftButton, {},
                      figure("loss").annotations().legend_rect(1).center().toPoint());
  };
  click_legend();
  EXPECT_EQ(figure("loss").spec().curves.size(), 2U);
  EXPECT_EQ(figure("memory").spec().bars.size(), 1U);
  click_legend();
  EXPECT_EQ(figure("memory").spec().bars.size(), 2U);
}

TEST_F(Window, HoverShowsValuesAndADragZooms) {
  train_to_the_end();
  auto& view = find<ChartView>("loss");
  const auto at = [&](double step, double height) {
    return view.figure().from_axes({step, view.figure().plot().y.at(height)}).toPoint();
  };
  QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, {1, 1});  // crashes a QChartView
  QTest::mouseMove(window->windowHandle(), view.mapTo(window.get(), at(3, 0.5)));
  EXPECT_THAT(QToolTip::text().toStdString(),
              AllOf(HasSubstr("Step: 3"),
                    HasSubstr(value_text(runs()[0].steps[2].main.loss).toStdString())));
  QTest::mousePress(view.viewport(), Qt::LeftButton, {}, at(2, 0.2));
  QTest::mouseRelease(view.viewport(), Qt::LeftButton, {}, at(5, 0.8));
  EXPECT_NEAR(view.figure().plot().x.low, 2, 0.05);
  EXPECT_NEAR(view.figure().plot().x.high, 5, 0.05);
  click(find("reset_zoom", &view));
  EXPECT_EQ(view.figure().plot().x, (Interval{0, 6}));
  QTest::keyClick(&view, Qt::Key_Plus);
  EXPECT_LT(view.figure().plot().x.size(), 6);
}

TEST_F(Window, EveryViewDrawsInLightAndDark) {
  click("fp16-pure");
  train_to_the_end();
  EXPECT_THAT(find<QLabel>("notes").text().toStdString(), HasSubstr("FP16 pure (O3) diverged"));
  for (const Appearance appearance : {Appearance::Dark, Appearance::Light}) {
    set_appearance(appearance);
    for (const char* chart : {"loss", "memory", "speed"}) {
      const std::string box = std::string(chart) + "_view";
      for (int view = 0; view < find<QComboBox>(box.c_str()).count(); ++view) {
        choose(box.c_str(), view);
        if (find("log").isEnabled()) click("log");
        EXPECT_FALSE(figure(chart).spec().is_empty()) << box << view;
        EXPECT_TRUE(eventually([&] {
          return find<ChartView>(chart).grab().toImage().pixelColor(5, 5) ==
                 Theme{appearance == Appearance::Dark}.paper();
        }));
      }
    }
  }
}

TEST_F(Window, AGanShowsItsSamples) {
  choose("model", 1);
  auto& tabs = *window->findChild<QTabBar*>();
  QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(1).center());
  const QImage before = find("samples").grab().toImage();
  train_to_the_end();
  EXPECT_EQ(runs()[1].samples.width, 4 * 16);
  EXPECT_EQ(runs()[1].samples.pixels, open_runs(folder.path())[1].samples.pixels);
  EXPECT_NE(find("samples").grab().toImage(), before);
}

TEST_F(Window, TheExportDialogSavesAChart) {
  train_to_the_end();
  click(find<QToolButton>("export"));
  const auto* dialog = window->findChild<QDialog*>();
  ASSERT_NE(dialog, nullptr);
  choose("chart", 2);
  type(find("width", dialog), "900");
  type(find("path"), QString::fromStdString(folder / "absent/memory.png"));
  click("save");
  EXPECT_THAT(find<QLabel>("problem").text().toStdString(), HasSubstr("Cannot write"));
  type(find("path"), QString::fromStdString(folder / "memory.png"));
  click("save");
  EXPECT_EQ(QImage(QString::fromStdString(folder / "memory.png")).size(), QSize(900, 1000));
}

}  // namespace
}  // namespace mantissa::test
