// The window's colours, zoom and presentation mode.
#pragma once

#include <QAction>
#include <QString>

#include "ui/widgets/window_menu.hpp"

class QActionGroup;

namespace mantissa::ui {

class ViewMenu final : public WindowMenu {
 public:
  explicit ViewMenu(MainWindow& window);

  QString appearance() const;
  void choose_appearance(const QString& name);
  void show_presenting(bool presenting) { present_->setChecked(presenting); }

 private:
  QActionGroup* appearances_;
  QAction* present_;
};

}  // namespace mantissa::ui
