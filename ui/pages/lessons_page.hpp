// The lessons to choose from: the built-in ones and the user's.
#pragma once

#include <QWidget>

#include "core/experiments/lesson.hpp"

namespace mantissa::ui {

class LessonsPage final : public QWidget {
  Q_OBJECT

 public:
  LessonsPage();

 Q_SIGNALS:
  void lesson_requested(const mantissa::Lesson& lesson);
  void file_requested();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* tiles_;
};

}  // namespace mantissa::ui
