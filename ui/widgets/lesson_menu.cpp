#include "ui/widgets/lesson_menu.hpp"

#include <QAction>
#include <QFileDialog>
#include <QMenu>
#include <QString>

#include <string>

#include "core/base/error.hpp"
#include "core/experiments/lesson_file.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

LessonMenu::LessonMenu(MainWindow& window) : WindowMenu("&Lessons", window) {
  setObjectName("lessons");
  // Each time, since a teacher may be editing a file.
  connect(this, &QMenu::aboutToShow, this, &LessonMenu::list);
}

void LessonMenu::list() {
  clear();
  const LessonList all = all_lessons();
  int number = 0;
  for (const Lesson& lesson : all.lessons) {
    add("lesson_" + to_qt(lesson.name),
        QString("%1. %2").arg(++number).arg(as_menu_text(to_qt(lesson.title))), {},
        [=, this] { main_window().open_lesson(lesson); });
  }
  for (const std::string& fault : all.faults)
    add({}, "⚠ A lesson file has a mistake…", {}, [=] { throw InputError(fault); });
  addSeparator();
  add("open_lesson", "&Open a lesson file…", {}, [this] {
    const QString path = QFileDialog::getOpenFileName(
        &main_window(), "A lesson", to_qt(user_lessons_folder().string()), "JSON (*.json)");
    if (!path.isEmpty()) main_window().open_lesson(read_lesson(path.toStdString()));
  });
  for (QAction* action : actions())
    action->setEnabled(main_window().session().activity() == Activity::Idle);
}

}  // namespace mantissa::ui
