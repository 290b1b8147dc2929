#include "ui/window/device_menu.hpp"

#include <QActionGroup>

#include "ui/controls/plain_text.hpp"
#include "ui/setup/device_box.hpp"
#include "ui/setup/setup_panel.hpp"

namespace mantissa::ui {

DeviceMenu::DeviceMenu(MainWindow& window) : WindowMenu("D&evice", window) {
  setObjectName("machines");
  new QActionGroup(this);
  connect(this, &QMenu::aboutToShow, this, &DeviceMenu::list);
}

void DeviceMenu::list() {
  clear();
  DeviceBox& box = main_window().setup().device();
  const auto offer = [&](const QString& text, const Machine& machine) {
    QAction* action =
        add("machine_" + to_qt(machine.host), text, {}, [=, &box] { box.choose(machine); });
    findChild<QActionGroup*>()->addAction(action)->setCheckable(true);
    action->setChecked(machine.host == box.machine().host);
  };
  offer("&This computer", {});
  for (const Machine& machine : box.machines()) offer(as_menu_text(to_qt(machine.host)), machine);
  addSeparator();
  add("new_machine", "&Add a machine…", {}, [&box] { box.add_machine(); });
  if (const Machine chosen = box.machine(); chosen.is_remote())
    add("forget_machine", "&Forget " + as_menu_text(to_qt(chosen.host)), {},
        [=, &box] { box.forget(chosen); });
}

}  // namespace mantissa::ui
