// The built-in lessons and the user's.
#pragma once

#include "ui/widgets/window_menu.hpp"

namespace mantissa::ui {

class LessonMenu final : public WindowMenu {
 public:
  explicit LessonMenu(MainWindow& window);

 private:
  void list();
};

}  // namespace mantissa::ui
