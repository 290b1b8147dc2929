// Lessons as slides, and presenting them.
#include "ui/pages/slides.hpp"

#include <QShortcut>
#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/controls/appearance.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/session/query_runner.hpp"

namespace mantissa::test {
namespace {

class Slides : public Window {
 protected:
  Lesson lesson_with(const std::string& more, Index steps = 7) const {
    write_file(folder / "l.json", fmt::format(R"({{"title": "<i>T</i>", "question": "Why?", {},
      "experiment": {{"precisions": ["fp32", "fp16"], "settings": {{"model": "tiny", "steps": {}}}}}}})",
                                              more, steps));
    return read_lesson(folder / "l.json");
  }

  void press(Qt::Key key) const {
    ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
    QTest::keyClick(window.get(), key);
    QTest::qWait(20);
  }
};

TEST_F(Slides, EachStatementHasItsChartAndTheResultsAreKept) {
  const Lesson lesson = lesson_with(R"("show": {"chart": "loss"}, "conclusion": [
    {"when": "0", "say": "Never.", "show": {"chart": "speed"}},
    {"say": "So it took <b>{fp32.steps}.", "expect": "1", "point": "it is quick", "show": {"chart": "memory"}},
    {"say": "Then.", "expect": "0", "point": "pigs fly"}])");
  window->library().open_lesson(lesson);
  EXPECT_EQ(text_of("experiment_name") + text_of("slide_headline"), "<i>T</i>Why?");
  EXPECT_FALSE(window->setup().isVisible());
  press(Qt::Key_PageDown);
  ASSERT_TRUE(eventually([&] { return is_idle() && text_of("slide_number") == "Slide 1 of 3"; }));
  press(Qt::Key_PageDown);
  EXPECT_EQ(text_of("slide_headline") + text_of("slide_body"), "It is quick.So it took <b>7.");
  EXPECT_THAT(window->places().as_shown().charts, ElementsAre(ChartId("memory")));
  press(Qt::Key_PageDown);
  EXPECT_EQ(text_of("slide_headline"), "This time the runs do not show that pigs fly.");
  EXPECT_EQ(figure("slide_loss").spec().curves.size(), 4U);
  press(Qt::Key_PageUp);
  EXPECT_EQ(text_of("slide_number"), "Slide 2 of 3");

  const fs::path kept = runs().folder();
  window->library().close();
  window->library().open_lesson(lesson);
  EXPECT_EQ(runs().folder(), kept);
  EXPECT_EQ(text_of("slide_number"), "Slide 1 of 3");
  window->library().open_lesson(with_options(lesson, {.seed = 1}));
  EXPECT_EQ(runs().size(), 0);
  fs::remove_all(kept / "fp16");
  window->library().open_lesson(lesson);
  EXPECT_EQ(runs().size(), 0);
}

TEST_F(Slides, AClickerTurnsThemAndItsStartButtonLosesNothing) {
  window->library().open_lesson(lesson_with(R"("conclusion": [
    {"say": "A.", "show": {"chart": "memory,loss"}}, {"say": "B.", "show": {"chart": "loss,memory"}}])"));
  press(Qt::Key_F5);
  ASSERT_TRUE(eventually([&] { return is_idle() && text_of("slide_number") == "Slide 1 of 3"; }));
  press(Qt::Key_F5);
  EXPECT_EQ(text_of("slide_number"), "Slide 1 of 3");
  for (const Qt::Key key : {Qt::Key_Right, Qt::Key_Space}) {
    QTest::keyClick(QApplication::focusWidget(), key);
    QTest::qWait(20);
    EXPECT_EQ(find("slide_loss").parentWidget()->x() < find("slide_memory").parentWidget()->x(),
              key == Qt::Key_Space);
  }
  QTest::keyClick(QApplication::focusWidget(), Qt::Key_Left);
  EXPECT_EQ(text_of("slide_number"), "Slide 2 of 3");

  window->library().open_lesson(all_lessons().lessons.at(1));
  QTest::keyClick(window.get(), Qt::Key_PageDown, Qt::ControlModifier);
  press(Qt::Key_PageUp);
  press(Qt::Key_PageUp);
  EXPECT_EQ(text_of("experiment_name"), all_lessons().lessons.at(0).title);
  EXPECT_TRUE(is_idle());
}

TEST_F(Slides, AClickerResumesAStoppedLesson) {
  window->library().open_lesson(lesson_with(R"("conclusion": [{"say": "A."}])", 1'000'000));
  click("start");
  ASSERT_TRUE(eventually([&] { return runs().size() > 0 && !runs()[0].steps.empty(); }));
  window->session().stop();
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  const fs::path stopped = runs().folder();
  const std::size_t steps = runs()[0].steps.size();
  press(Qt::Key_PageDown);
  ASSERT_TRUE(eventually([&] { return runs().size() > 0 && runs()[0].steps.size() > steps; }));
  EXPECT_EQ(runs().folder(), stopped);
  window->session().stop();
  EXPECT_TRUE(eventually([&] { return is_idle(); }));
}

TEST_F(Slides, AClickerLeadsBackFromAnotherPage) {
  window->library().open_lesson(lesson_with(R"("conclusion": [{"say": "It took 3 MiB."}])"));
  click("start");
  ASSERT_TRUE(eventually([&] { return is_idle() && text_of("slide_number") == "Slide 1 of 2"; }));
  window->set_presenting(true);
  window->places().open("compare");
  press(Qt::Key_PageDown);
  EXPECT_EQ(page_key(), "slides");
  press(Qt::Key_PageDown);
  EXPECT_EQ(text_of("slide_headline"), "It took 3\u00A0MiB.");
}

TEST_F(Slides, ResultsThatWereChangedLiveSaySoAndAreNotKept) {
  const Lesson lesson = lesson_with(R"("conclusion": [{"say": "A."}])");
  window->library().open_lesson(lesson);
  train_to_the_end();
  Results changed = open_results(runs().folder());
  changed.runs.at(0).changes.push_back({.kind = Change::Kind::LearningRate, .value = 0.5});
  keep_lesson_folder(lesson.name, folder.path().c_str());
  show(std::move(changed));
  Q_EMIT window->session().concluded();
  press(Qt::Key_PageDown);
  EXPECT_THAT(text_of("slide_footnote"), HasSubstr("You changed a run"));
  EXPECT_EQ(kept_lesson_folder(lesson.name).toStdString(), folder.path());
}

TEST_F(Slides, APlanIsDrawnWithoutTheMachineThatTheLessonRanOn) {
  window->library().show_results(
      {.folder = folder.path(),
       .lesson = with_options(lesson_with(R"("tab": "planner", "conclusion": [])"),
                              {.device = "cuda", .remote = "server.invalid"})},
      Earlier::Replace);
  EXPECT_TRUE(eventually(
      [&] { return window->findChild<QMessageBox*>() != nullptr || runs().plan.has_value(); }));
  EXPECT_EQ(dismiss_problem(), "no problem is shown");
}

TEST_F(Slides, APlanIsWholeOnceNoQueryIsWorking) {
  window->library().open_lesson(lesson_with(R"("tab": "planner", "conclusion": [])"));
  ASSERT_TRUE(eventually([&] { return runs().plan && !QueryRunner::is_any_working(); }));
  EXPECT_TRUE(eventually([&] { return !figure("slide_memory_by_batch").spec().is_empty(); }));
  QueryRunner query;
  query.ask({JobKind::Plan, {.settings = {.model = "resnet50"}, .recipes = {find_recipe("fp32")}}});
  EXPECT_TRUE(QueryRunner::is_any_working());
}

TEST_F(Slides, EveryReleasedTabShowsWhatItDid) {
  const std::map<std::string_view, const char*> widgets{
      {"compare", "slide_speed"},           {"samples", "samples"},
      {"quality", "slide_quality"},         {"findings", "findings"},
      {"numerics", "slide_heatmap"},        {"sweep", "slide_sweep"},
      {"planner", "slide_memory_by_batch"}, {"formats", "bits"}};
  for (const std::string_view tab : Lesson::tabs) {
    window->library().open_lesson(
        lesson_with(fmt::format(R"("tab": "{}", "conclusion": [])", tab)));
    QTest::qWait(1);
    EXPECT_TRUE(find(widgets.at(tab), window->places().currentWidget()).isVisible()) << tab;
    if (tab == "planner") {
      EXPECT_TRUE(eventually([&] { return !figure("slide_memory_by_batch").spec().is_empty(); }));
    }
  }
}

TEST_F(Slides, AMistakeInAShowIsNamedAndTheBuiltInLessonsHaveNone) {
  for (const auto& mistake : {std::pair(R"({"chart": "pie"})", "pie"),
                              {R"({"plan": "big"})", "no plan"},
                              {R"({"tab": "x"})", "no tab"}}) {
    const Lesson lesson =
        lesson_with(fmt::format(R"("conclusion": [{{"say": "x", "show": {}}}])", mistake.first));
    EXPECT_THAT(refusal_of([&] { window->library().open_lesson(lesson); }),
                HasSubstr(mistake.second));
  }
  for (const Lesson& lesson : all_lessons().lessons)
    EXPECT_NO_THROW(check_slides(lesson)) << lesson.name;
}

TEST_F(Slides, PresentingEnlargesTheTypeKeepsTheLiveControlsAndEndsWithEscape) {
  window->library().open_lesson(lesson_with(R"("conclusion": [])", 10'000'000));
  find<QAction>("present").trigger();
  EXPECT_TRUE(window->isFullScreen());
  click("start");
  EXPECT_TRUE(eventually([&] { return find("live_lr").isVisible() && find("pause").isVisible(); }));
  const int usual = find("slide_headline").fontMetrics().height();
  set_magnification(1.5);  // The tests' screen is too small for that.
  EXPECT_GT(find("slide_headline").fontMetrics().height(), 1.4 * usual);
  QTest::keyClick(window.get(), Qt::Key_Escape);
  EXPECT_FALSE(window->isFullScreen());
  EXPECT_EQ(find("slide_headline").fontMetrics().height(), usual);
}

}  // namespace
}  // namespace mantissa::test
