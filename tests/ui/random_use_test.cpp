// A careless user: seeded random clicks must bring no crash, hang or warning.
#include <QAbstractButton>
#include <QAction>
#include <QComboBox>
#include <QDialog>
#include <QLineEdit>
#include <QList>
#include <QPoint>
#include <QRegularExpression>
#include <QTest>
#include <QWidget>

#include <array>

#include "core/experiments/lesson_file.hpp"
#include "core/numeric/random.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/window/places.hpp"

namespace mantissa::test {
namespace {

class RandomUse : public Window, public ::testing::WithParamInterface<int> {
 protected:
  RandomUse() {
    write_file(
        folder / "lesson.json",
        R"({"title": "T", "question": "?", "conclusion": [{"say": "{fp32_batch4.loss}"}], "experiment":
        {"precisions": ["fp32"], "settings": {"model": "tiny", "steps": 300}, "sweep": {"batch": [4, 8]}}})");
  }

  Index below(Index count) { return random_.below(draws_++, count); }

  template <class Widget>
  Widget* any_shown(const QWidget& within) {
    QList<Widget*> all = within.findChildren<Widget*>();
    all.removeIf([](const Widget* widget) { return !widget->isVisible() || !widget->isEnabled(); });
    return all.empty() ? nullptr : all[below(all.size())];
  }

  void set_up_anew() {
    Experiment experiment = small_experiment(std::array{"cnn", "dcgan", "tiny"}.at(below(3)),
                                             {"fp32", "fp16-pure", "fp16"});
    experiment.settings.steps = 3 + below(200);
    experiment.seeds = 1 + below(2);
    experiment.grid.batches = {4, 8};
    window->set_experiment(experiment);
  }

  void trigger_something() {
    constexpr std::array names{"start",        "start",   "start",      "pause",    "step",
                               "stop",         "resume",  "clear",      "copy",     "export",
                               "export_code",  "present", "dark",       "light",    "reset",
                               "export_table", "setup",   "delete_run", "next_page"};
    find<QAction>(names.at(below(names.size()))).trigger();
  }

  void use_a_page() {
    const QWidget& page = *window->places().currentWidget();
    // The last item of a list of GPUs opens a dialog that waits, and so do some tiles and menus.
    if (auto* box = any_shown<QComboBox>(page); box != nullptr && box->count() > 0)
      box->setCurrentIndex(static_cast<int>(below(std::min(box->count(), 6))));
    if (auto* button = any_shown<QAbstractButton>(page);
        button != nullptr && below(2) == 0 &&
        !button->objectName().contains(
            QRegularExpression("_options$|^welcome_model$|^lesson_|^next_slide$")))
      click(*button);
    if (auto* view = any_shown<ChartView>(page)) {
      const auto spot = [&] {
        return QPoint(static_cast<int>(below(view->width())),
                      static_cast<int>(below(view->height())));
      };
      QTest::mousePress(view, Qt::LeftButton, {}, spot());
      QTest::mouseRelease(view, Qt::LeftButton, {}, spot());
      QTest::mouseMove(view, spot());
    }
  }

  void use_the_runs() {
    if (runs().size() == 0) return;
    const auto run = static_cast<int>(below(runs().size()));
    const fs::path saved = runs()[run].folder.parent_path();
    switch (below(5)) {
      case 0: window->session().set_hidden(run, !runs().is_hidden(run)); break;
      case 1: window->state().select(run); break;
      case 2: window->session().send({Command::Kind::LearningRate, std::nullopt, 0.01}); break;
      case 3:
        window->session().send({Command::Kind::Fork, below(3), 0, find_recipe("bf16")});
        break;
      default:
        if (is_idle()) open(saved, below(2) == 0 ? Earlier::Keep : Earlier::Replace);
    }
  }

  void answer_dialogs() {
    for (QDialog* dialog : window->findChildren<QDialog*>(Qt::FindDirectChildrenOnly)) {
      if (!dialog->isVisible()) continue;
      if (auto* path = dialog->findChild<QLineEdit*>("path"); path != nullptr) {
        auto& chart = find<QComboBox>("chart", dialog);
        chart.setCurrentIndex(static_cast<int>(below(chart.count())));
        path->setText((folder / (std::to_string(draws_) +
                                 std::array{".png", ".svg", ".pdf", ".csv"}.at(below(4))))
                          .c_str());
        click(find("save", dialog));
      }
      dialog->close();
    }
  }

 private:
  ScopedVariable home_{"HOME", folder.path()};  // For the trash.
  RandomStream random_{GetParam(), Draw::Shapes, 0};
  Index draws_ = 0;
};

TEST_P(RandomUse, LeavesFoldersThatOpen) {
  click("start");
  const std::vector<Places::Page>& pages = window->places().pages();
  for (int act = 0; act < 120; ++act) {
    const Index choice = below(20);
    if (choice < 5) trigger_something();
    if (choice >= 5 && choice < 9) window->places().open(pages[below(std::ssize(pages))].key);
    if (choice >= 9 && choice < 14) use_a_page();
    if (choice >= 14 && choice < 17) use_the_runs();
    if (choice == 17) set_up_anew();
    if (choice == 18 && runs().size() > 0)
      window->session().rename(static_cast<int>(below(runs().size())), "Mine");
    if (choice == 19 && is_idle())
      window->library().open_lesson(read_lesson(folder / "lesson.json"));
    QTest::qWait(static_cast<int>(below(40)));
    answer_dialogs();
  }
  window->close();
  window.reset();
  int saved = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    if (!holds_run(entry.path())) continue;
    EXPECT_THAT(open_run(entry.path()).summary.reason, Not(HasSubstr("killed"))) << entry.path();
    ++saved;
  }
  EXPECT_GT(saved, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomUse, ::testing::Range(0, 4));

}  // namespace

}  // namespace mantissa::test
