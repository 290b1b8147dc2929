// The places and their pages, the window's colours, its zoom and presentation mode.
#pragma once

#include "ui/window/window_menu.hpp"

class QActionGroup;

namespace mantissa::ui {

class ViewMenu final : public WindowMenu {
 public:
  explicit ViewMenu(MainWindow& window);

  /// It is checked while the set-up is unfolded.
  QAction& setup_action() const { return *setup_; }
  QString appearance() const;
  void choose_appearance(const QString& name);
  void show_presenting(bool presenting) { present_->setChecked(presenting); }

 private:
  void open_next_page();

  QActionGroup* appearances_;
  QAction* setup_ = nullptr;
  QAction* present_ = nullptr;
};

}  // namespace mantissa::ui
