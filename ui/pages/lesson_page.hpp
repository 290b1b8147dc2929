// The open lesson, a slide at a time: one sentence, and the chart that shows it.
#pragma once

#include "ui/pages/chart_page.hpp"
#include "ui/pages/slides.hpp"
#include "ui/session/query_runner.hpp"

class QHBoxLayout;
class QLabel;
class QPushButton;
class QToolButton;

namespace mantissa::ui {

class ScaleSlider;

class LessonPage final : public ChartPage {
  Q_OBJECT

 public:
  explicit LessonPage(ViewState& state);

  void show_slide(int number);
  /// To the next slide. From the last it runs the lesson, or if that has run, opens the next one.
  void advance();

 Q_SIGNALS:
  void start_requested();
  /// The step is 1 for the next lesson, and -1 for the one before.
  void neighbour_requested(int step);

 protected:
  void showEvent(QShowEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QLayout* make_header();
  void go_back();
  QString status_text(const Lesson& lesson) const;
  QWidget* make_tab();
  void show_figure();
  void show_navigation(const Lesson& lesson, int count);
  void ask_for_plan(const Lesson& lesson);
  ExportRequest request() const;
  ChartOptions options() const override { return request().options; }
  void update_controls() override;

  int number_ = 0;
  Slide slide_;
  std::string lesson_name_, planned_;
  QLabel* title_;
  QLabel* headline_;
  QLabel* body_;
  QLabel* footnote_;
  QToolButton* previous_;
  QPushButton* next_;
  QHBoxLayout* figures_;
  std::map<std::string, QWidget*> tabs_;
  ScaleSlider* scale_;
  QueryRunner query_;
};

}  // namespace mantissa::ui
