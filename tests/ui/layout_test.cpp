// Nothing is clipped, elided or overlapping, on any page and at any usual size.
#include <QAccessible>
#include <QDialog>
#include <QScrollArea>
#include <fmt/core.h>

#include "core/experiments/lesson_file.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "tests/ui/layout_faults.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/controls/appearance.hpp"
#include "ui/pages/lesson_page.hpp"

namespace mantissa::test {
namespace {

class Layouts : public Window, public ::testing::WithParamInterface<QSize> {
 protected:
  Layouts() { window->resize(GetParam()); }

  void expect_sound(const std::string& what) const {
    // Nested layouts settle over several turns of the event loop, and again when an answer comes.
    for (int turn = 0; turn < 10; ++turn) QTest::qWait(1);
    (void)QTest::qWaitFor([&] { return layout_faults(*window).empty(); }, 1000);
    EXPECT_EQ(window->size(), GetParam()) << what;
    EXPECT_EQ(layout_faults(*window).join('\n').toStdString(), "") << what;
  }

  void expect_sound_pages(const std::string& what) const {
    for (const Places::Page& page : window->places().pages()) {
      if (!Places::offers(page)) continue;
      window->places().open(page.key);
      if (page.key == "planner") {
        ASSERT_TRUE(eventually([&] { return runs().plan.has_value(); }));
      }
      for (const bool unfolds : {true, false}) {
        window->unfold_setup(unfolds);
        expect_sound(fmt::format("{}, {}, set-up {}", what, page.key.toStdString(), unfolds));
      }
    }
  }

  bool scrolls() const {
    return qobject_cast<QScrollArea*>(window->places().currentWidget())
               ->verticalScrollBar()
               ->maximum() > 0;
  }
};

TEST_P(Layouts, HoldOneToFortyEightRunsInLightAndDark) {
  for (const int count : {1, 3, 8, 48}) {
    show(made_up_runs(count));
    expect_sound_pages(fmt::format("{} runs", count));
    window->places().open("compare");
    for (const Appearance appearance : {Appearance::Dark, Appearance::Light}) {
      set_appearance(appearance);
      expect_sound(fmt::format("{} runs, appearance {}", count, static_cast<int>(appearance)));
      EXPECT_FALSE(scrolls()) << count;
      for (const char* chart : {"loss", "memory", "speed"})
        EXPECT_TRUE(find<ChartView>(chart).isVisible()) << chart;
    }
  }
}

TEST_P(Layouts, HoldNothingAndRealRunsAndTheirTraining) {
  for (const char* group :
       {"more_model", "more_data", "more_optimizer", "more_precisions", "more_device"})
    click(group);
  expect_sound_pages("no runs");
  window->setup().set_experiment(small_experiment("cnn", {"fp32", "fp16", "fp16-pure"}));
  window->places().open("compare");
  train_to_the_end();
  expect_sound_pages("trained");
  window->places().open("compare");
  window->setup().set_experiment(small_experiment("cnn", {"fp32", "fp16"}));
  type(find("length"), "10000000");
  click("start");
  ASSERT_TRUE(
      eventually([&] { return find("live_controls").isVisible() && runs()[1].steps.size() > 3; }));
  click("pause");
  QTest::qWait(300);
  expect_sound("paused");
  EXPECT_FALSE(scrolls());
}

TEST_P(Layouts, HoldEveryLessonsFirstSlideAndTheFigureEditor) {
  for (const Lesson& lesson : all_lessons().lessons) {
    window->library().open_lesson(lesson);
    expect_sound(lesson.name);
    EXPECT_FALSE(scrolls()) << lesson.name;
  }
  show(made_up_runs(48));
  find<QAction>("export").trigger();
  auto& dialog = *window->findChild<QDialog*>();
  dialog.resize(GetParam() - QSize(20, 40));
  for (const char* part : {"part_figure", "part_runs", "part_table"}) {
    click(part);
    QTest::qWait(15);
    EXPECT_EQ(dialog.size(), GetParam() - QSize(20, 40));
    EXPECT_EQ(layout_faults(dialog).join('\n').toStdString(), "") << part;
  }
}

// The last is 1920×1080 at a scale factor of 2, at which CMake runs it too.
INSTANTIATE_TEST_SUITE_P(Screens, Layouts,
                         ::testing::Values(QSize(1280, 720), QSize(1920, 1080), QSize(960, 540)),
                         [](const auto& screen) {
                           return fmt::format("{}x{}", screen.param.width(), screen.param.height());
                         });

TEST_F(Window, TheLayoutCheckFindsWhatIsCutOffOrOverlaps) {
  show(made_up_runs(3));
  find("experiment_name").setFixedWidth(12);
  QWidget& card = *find("memory").parentWidget();
  card.move(card.pos() - QPoint(40, 0));
  EXPECT_THAT(layout_faults(*window).join('\n').toStdString(),
              AllOf(HasSubstr("experiment_name"), HasSubstr("overlaps")));
  std::vector<Label> labels(2, Label("Step", window->font(), {}));
  labels[1].at({-2, 2});
  EXPECT_THAT(label_faults(labels, {100, 100}),
              ElementsAre("\"Step\" is clipped", "\"Step\" overlaps \"Step\""));
}

TEST_F(Window, ThreePlotsFillTwoFifthsOfALaptopsScreen) {
  window->resize(1366, 768);
  click("bf16");
  train_to_the_end();
  double area = 0;
  for (const char* chart : {"loss", "memory", "speed"}) {
    for (const Panel& each : figure(chart).layout().panels)
      area += each.area.width() * each.area.height();
  }
  EXPECT_GE(area / 1366 / 768, 0.4);
  RecordProperty("share", fmt::format("{:.3f}", area / 1366 / 768));
  const QList<QWidget*> cards = window->findChildren<QWidget*>("result_card");
  EXPECT_EQ(std::ranges::count_if(cards, &QWidget::isVisible), 3);
}

TEST_F(Window, EveryControlHasAnAccessibleNameAndTheKeyboardReachesIt) {
  train_to_the_end();
  window->unfold_setup(true);
  for (const char* group :
       {"more_model", "more_data", "more_optimizer", "more_precisions", "more_device"})
    click(group);
  const auto expect_reachable = [](const QWidget& top) {
    for (QWidget* widget : top.findChildren<QWidget*>()) {
      const bool is_control = widget->inherits("QAbstractButton") ||
                              widget->inherits("QComboBox") || widget->inherits("QLineEdit") ||
                              widget->inherits("QAbstractSpinBox") || widget->inherits("QSlider") ||
                              (widget->focusPolicy() & Qt::TabFocus) != 0;
      const bool is_inner = widget->parentWidget()->inherits("QAbstractSpinBox") ||
                            widget->parentWidget()->inherits("QLineEdit") ||
                            widget->focusProxy() != nullptr;
      if (!is_control || is_inner || !widget->isVisible() || widget->window() != &top) continue;
      // In a group, the arrow keys lead from the chosen button to the others.
      const auto* button = qobject_cast<QAbstractButton*>(widget);
      EXPECT_TRUE((widget->focusPolicy() & Qt::TabFocus) != 0 ||
                  (button != nullptr && button->group() != nullptr))
          << name_of(*widget).toStdString();
      EXPECT_FALSE(widget->accessibleName().isEmpty() &&
                   QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).isEmpty())
          << name_of(*widget).toStdString();
    }
  };
  for (const Places::Page& page : window->places().pages()) {
    window->places().open(page.key);
    QTest::qWait(5);
    expect_reachable(*window);
  }
  for (const char* command : {"export", "export_table", "export_code", "manual"}) {
    find<QAction>(command).trigger();
    QDialog* dialog = window->findChildren<QDialog*>().back();
    expect_reachable(*dialog);
    dialog->close();
  }
}

}  // namespace
}  // namespace mantissa::test
