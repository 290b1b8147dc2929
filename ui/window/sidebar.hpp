// The window's left edge: the places, the run list, and the live controls.
#pragma once

#include <QWidget>

#include "core/runs/settings.hpp"

class QLabel;
class QPushButton;

namespace mantissa::ui {

class LiveBar;
class Places;
class RunList;
class RunModel;
class Segmented;
class ViewState;

class Sidebar final : public QWidget {
 public:
  Sidebar(Places& places, RunModel& model, LiveBar* live);

  RunList& list() const { return *list_; }

 protected:
  void changeEvent(QEvent* event) override;

 private:
  bool could_show_a_failure() const;
  void refresh();

  Places& places_;
  ViewState& state_;
  Segmented* buttons_;
  QLabel* heading_;
  QLabel* empty_;
  RunList* list_;
  QPushButton* fail_;
  int warnings_ = 0;
};

}  // namespace mantissa::ui
