#include "ui/widgets/view_menu.hpp"

#include <QActionGroup>

#include "ui/widgets/appearance.hpp"
#include "ui/widgets/chart_page.hpp"
#include "ui/widgets/result_tabs.hpp"

namespace mantissa::ui {

ViewMenu::ViewMenu(MainWindow& window)
    : WindowMenu("&View", window),
      appearances_(new QActionGroup(this)),
      present_(add("present", "&Presentation mode", Qt::Key_F11,
                   [&] { window.set_presenting(!window.is_presenting()); })) {
  present_->setCheckable(true);
  add("reset", "&Reset zoom", Qt::CTRL | Qt::Key_0, [&] {
    for (ChartPage* page : window.tabs().chart_pages()) page->reset_zoom();
  });
  addSeparator();
  const auto offer = [&](const QString& name, const QString& text, Appearance look) {
    QAction* action = appearances_->addAction(add(name, text, {}, [=] { set_appearance(look); }));
    action->setCheckable(true);
    action->setChecked(look == Appearance::System);
  };
  offer("system", "&System colours", Appearance::System);
  offer("light", "&Light", Appearance::Light);
  offer("dark", "&Dark", Appearance::Dark);
}

QString ViewMenu::appearance() const {
  return appearances_->checkedAction()->objectName();
}

void ViewMenu::choose_appearance(const QString& name) {
  for (QAction* action : appearances_->actions()) {
    if (action->objectName() == name && !action->isChecked()) action->trigger();
  }
}

}  // namespace mantissa::ui
