// A chart under its title, with its menu and the button that maximises it.
#pragma once

#include "ui/charts/chart_view.hpp"
#include "ui/controls/card.hpp"

class QActionGroup;
class QHBoxLayout;
class QLabel;
class QMenu;
class QToolButton;

namespace mantissa::ui {

class ChartCard final : public Card {
  Q_OBJECT

 public:
  /// Its view has the name, and its buttons' names begin with it.
  ChartCard(const QString& name, StepAxis& steps);

  ChartView& view() const { return *view_; }
  QMenu& menu() const { return *menu_; }
  void show_chart(ChartSpec spec);
  void show_maximised(bool is_maximised);

  /// Beside the title.
  void add_control(QWidget* control);
  /// To the menu, above its commands. The first is chosen, and each has its place as its data.
  QActionGroup* add_choices(const QString& name, const QStringList& titles);
  QAction* add_toggle(const QString& name, const QString& text);

 Q_SIGNALS:
  void maximise_requested();
  void export_requested();
  void copy_requested();
  void options_changed();

 private:
  ChartView* view_;
  QLabel* title_;
  QHBoxLayout* header_;
  QToolButton* maximise_;
  QMenu* menu_;
  QAction* commands_ = nullptr;
};

/// The place of the one that is chosen.
int choice_in(const QActionGroup& group);

}  // namespace mantissa::ui
