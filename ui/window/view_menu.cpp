#include "ui/window/view_menu.hpp"

#include <QActionGroup>

#include "ui/controls/appearance.hpp"
#include "ui/controls/icons.hpp"
#include "ui/pages/chart_page.hpp"
#include "ui/window/places.hpp"

namespace mantissa::ui {

ViewMenu::ViewMenu(MainWindow& window)
    : WindowMenu("&View", window), appearances_(new QActionGroup(this)) {
  for (int number = 0; const PlaceInfo& place : all_places) {
    add(QString("go_") + place.key, place.title, QKeySequence(QString("Ctrl+%1").arg(number + 1)),
        [&window, number] { window.places().open(static_cast<Place>(number)); });
    ++number;
  }
  add("next_page", "&Next page of this place", Qt::CTRL | Qt::Key_Tab,
      [this] { open_next_page(); });
  addSeparator();
  setup_ = add("setup", "S&et-up", Qt::CTRL | Qt::Key_E,
               [&, this] { window.unfold_setup(setup_->isChecked()); });
  setup_->setIcon(line_icon("settings"));
  setup_->setIconVisibleInMenu(false);
  setup_->setToolTip("Show or fold the model, data, optimizer, precisions and device (Ctrl+E)");
  present_ = add("present", "&Presentation mode", Qt::Key_F11,
                 [&] { window.set_presenting(!window.is_presenting()); });
  for (QAction* action : {setup_, present_}) action->setCheckable(true);
  add("reset", "&Reset zoom", Qt::CTRL | Qt::Key_0, [&] {
    for (ChartPage* page : window.places().chart_pages()) page->reset_zoom();
  });
  addSeparator();
  const auto offer = [&](const QString& name, const QString& text, Appearance look) {
    QAction* action = appearances_->addAction(add(name, text, {}, [=] { set_appearance(look); }));
    action->setCheckable(true);
    action->setChecked(look == Appearance::System);
  };
  offer("system", "Light or dark as the &system", Appearance::System);
  offer("light", "&Light", Appearance::Light);
  offer("dark", "&Dark", Appearance::Dark);
}

void ViewMenu::open_next_page() {
  Places& places = main_window().places();
  const std::vector<Places::Page>& pages = places.pages();
  const std::size_t current = &places.page() - pages.data();
  for (std::size_t ahead = 1; ahead < pages.size(); ++ahead) {
    const Places::Page& page = pages[(current + ahead) % pages.size()];
    if (page.place != places.page().place || !Places::offers(page)) continue;
    places.open(page.key);
    return;
  }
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
