// The machines to train on. Unlike the set-up, it is there during a lesson too.
#pragma once

#include "ui/window/window_menu.hpp"

namespace mantissa::ui {

class DeviceMenu final : public WindowMenu {
 public:
  explicit DeviceMenu(MainWindow& window);

 private:
  void list();
};

}  // namespace mantissa::ui
