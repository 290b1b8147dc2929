#include "ui/pages/lessons_page.hpp"

#include <QVBoxLayout>

#include "core/experiments/lesson_file.hpp"
#include "ui/controls/card.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/preferences.hpp"

namespace mantissa::ui {

LessonsPage::LessonsPage() : tiles_(new QWidget) {
  new FlowLayout(tiles_, 23);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(tiles_);
  column->addStretch();
}

// Each time, since a teacher may be editing a file.
void LessonsPage::showEvent(QShowEvent* /*event*/) {
  qDeleteAll(tiles_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
  const auto add = [this](Tile* tile, const auto& act) {
    tiles_->layout()->addWidget(tile);
    connect(tile, &Tile::clicked, this, act, Qt::QueuedConnection);
  };
  const LessonList all = all_lessons();
  int number = 0;
  for (const Lesson& lesson : all.lessons) {
    const QString time = kept_lesson_folder(lesson.name).isEmpty()
                             ? "It takes " + to_qt(lesson.takes) + "."
                             : "Its results are kept.";
    add(new Tile("lesson_" + to_qt(lesson.name), "",
                 QString("%1. %2").arg(++number).arg(to_qt(lesson.title)),
                 to_qt(lesson.question) + " " + time),
        [=, this] { Q_EMIT lesson_requested(lesson); });
  }
  for (const std::string& fault : all.faults)
    add(new Tile("faulty_lesson", "warning", "A lesson file has a mistake",
                 "Press here to read what it is."),
        [=, this] { show_problem(this, to_qt(fault)); });
  add(new Tile("lesson_file", "folder", "Open a lesson file",
               "Write your own: the manual's page on teaching has an example."),
      &LessonsPage::file_requested);
}

}  // namespace mantissa::ui
