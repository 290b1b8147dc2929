// The machines to train on. Unlike the set-up panel, it is there during a lesson too.
#pragma once

#include "ui/widgets/window_menu.hpp"

namespace mantissa::ui {

class DeviceMenu final : public WindowMenu {
 public:
  explicit DeviceMenu(MainWindow& window);

 private:
  void list();
};

}  // namespace mantissa::ui
