// The manual, the glossary, and who made what.
#pragma once

#include "ui/window/window_menu.hpp"

namespace mantissa::ui {

class HelpWindow;

class HelpMenu final : public WindowMenu {
 public:
  explicit HelpMenu(MainWindow& window);

 private:
  void open_page(const QString& link);

  HelpWindow* manual_ = nullptr;
};

}  // namespace mantissa::ui
