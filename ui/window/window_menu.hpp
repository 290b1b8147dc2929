// What the window's menus share.
#pragma once

#include <QAction>
#include <QKeySequence>
#include <QMenu>
#include <QString>

#include <functional>

#include "ui/window/main_window.hpp"

namespace mantissa::ui {

class WindowMenu : public QMenu {
 public:
  WindowMenu(const QString& title, MainWindow& window) : QMenu(title, &window), window_(window) {}

  /// What goes wrong in it is shown. Its shortcut works while the menu bar is hidden too.
  QAction* add(const QString& name, const QString& text, const QKeySequence& shortcut,
               const std::function<void()>& act) {
    QAction* action = addAction(text);
    action->setObjectName(name);
    action->setShortcut(shortcut);
    connect(action, &QAction::triggered, this, [act, &window = window_] { window.attempt(act); });
    if (!shortcut.isEmpty()) window_.addAction(action);
    return action;
  }

 protected:
  MainWindow& main_window() const { return window_; }

 private:
  MainWindow& window_;
};

}  // namespace mantissa::ui
