// The open lesson, in the set-up panel's place: its question, and once it has run, its conclusion.
#pragma once

#include <QEvent>
#include <QWidget>

class QLabel;
class QPushButton;
class QScrollArea;

namespace mantissa::ui {

class Session;

class LessonPanel final : public QWidget {
  Q_OBJECT

 public:
  explicit LessonPanel(Session& session);

 Q_SIGNALS:
  void start_requested();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void refresh();
  void fit_width();

  Session& session_;
  QScrollArea* scroll_;
  QLabel* text_;
  QLabel* conclusion_;
  QPushButton* start_;
  QPushButton* close_;
};

}  // namespace mantissa::ui
