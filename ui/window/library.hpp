// Opens experiments and lessons in the window, and remembers them for the next time.
#pragma once

#include <QThreadPool>

#include "ui/session/session.hpp"

namespace mantissa::ui {

class MainWindow;

class Library final : public QObject {
 public:
  explicit Library(MainWindow& window);
  ~Library() override { reader_.waitForDone(); }

  /// A folder of results, or an experiment file. It throws `InputError`, as do the next two.
  void open(const QString& path, Earlier earlier = Earlier::Replace);
  /// If they replace the others, the set-up takes their settings.
  void show_results(Results results, Earlier earlier);
  /// With its results, if it has run to its end before.
  void open_lesson(Lesson lesson);

  /// As `open`, but a folder is read away from the window's thread, and a fault is shown.
  void open_later(const QString& path, Earlier earlier = Earlier::Replace);
  void choose_lesson_file();
  /// The next lesson for a step of 1, and the last slide of the one before for -1. After the last
  /// comes the list of lessons.
  void open_neighbouring_lesson(int step);
  /// The runs stay in their folder.
  void close();

  /// Opens what was open when the window was last closed, if it is still there.
  void reopen_last();
  void remember_as_last();

 private:
  void require_idle() const;
  void note_runs();

  MainWindow& window_;
  QString noted_;
  int openings_ = 0;
  QThreadPool reader_;
};

}  // namespace mantissa::ui
