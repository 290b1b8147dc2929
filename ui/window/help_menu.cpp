#include "ui/window/help_menu.hpp"

#include <QMessageBox>

#include "ui/window/help_window.hpp"
#include "ui/window/places.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* about_text =
    "<h3>Mantissa " MANTISSA_VERSION
    "</h3><p>Trains a network in several precisions, and shows loss stability, memory and speed "
    "side by side.</p>"
    "<p>Free software under the GNU GPL, version 3. Fashion-MNIST is by Han Xiao, Kashif Rasul and "
    "Roland Vollgraf of Zalando Research.</p>";

}  // namespace

HelpMenu::HelpMenu(MainWindow& window) : WindowMenu("&Help", window) {
  add("manual", "&Manual", QKeySequence::HelpContents, [this] {
    constexpr std::array pages{"window.md", "diagnosis.md", "sweeps.md", "planner.md",
                               "teaching.md"};
    open_page(pages.at(static_cast<std::size_t>(main_window().places().page().place)));
  });
  add("tutorial", "&Tutorial", {}, [this] { open_page("tutorial.md"); });
  add("glossary", "&Glossary", {}, [this] { open_page("glossary.md"); });
  add("keys", "&Keyboard and mouse", {}, [this] { open_page("window.md#keyboard-and-mouse"); });
  addSeparator();
  add("about", "&About Mantissa", {},
      [&window] { QMessageBox::about(&window, "Mantissa", about_text); });
}

void HelpMenu::open_page(const QString& link) {
  if (manual_ == nullptr) manual_ = new HelpWindow(&main_window());
  manual_->show();
  manual_->activateWindow();
  manual_->open_page(link);
}

}  // namespace mantissa::ui
