#include "ui/controls/appearance.hpp"

#include <QApplication>
#include <QEvent>
#include <QFontDatabase>
#include <QWidget>

#include <array>

#include "ui/charts/theme.hpp"
#include "ui/controls/flat_style.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* type_property = "mantissa_type";

QPalette palette_for(Theme theme) {
  QPalette palette(theme.paper(), theme.canvas());
  const auto set = [&](std::initializer_list<QPalette::ColorRole> roles, const QColor& colour) {
    for (const QPalette::ColorRole role : roles) palette.setColor(role, colour);
  };
  set({QPalette::Base, QPalette::ToolTipBase, QPalette::HighlightedText}, theme.paper());
  set({QPalette::AlternateBase}, theme.faded(theme.ink(), 0.04));
  set({QPalette::PlaceholderText}, theme.muted_ink());
  set({QPalette::Highlight, QPalette::Link, QPalette::LinkVisited}, theme.accent());
  set({QPalette::BrightText}, theme.warning());
  set({QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText},
      theme.ink());
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText})
    palette.setColor(QPalette::Disabled, role, theme.faded(theme.ink(), 0.4));
  return palette;
}

/// Keeps the choice, and applies it again when the desktop changes between light and dark.
class Colours final : public QObject {
 public:
  static Colours& instance() {
    static auto* const colours = new Colours;
    return *colours;
  }

  void choose(Appearance appearance) {
    appearance_ = appearance;
    // A palette that sets nothing uncovers the system's.
    if (appearance == Appearance::System) QApplication::setPalette({});
    const bool is_dark = appearance == Appearance::System ? Theme::of(QApplication::palette()).dark
                                                          : appearance == Appearance::Dark;
    QApplication::setPalette(palette_for({is_dark}));
  }

  bool eventFilter(QObject* watched, QEvent* event) override {
    if (event->type() == QEvent::ThemeChange && watched->isWindowType())
      QMetaObject::invokeMethod(
          this, [this] { choose(appearance_); }, Qt::QueuedConnection);
    return false;
  }

 private:
  Colours() : QObject(qApp) { qApp->installEventFilter(this); }

  Appearance appearance_ = Appearance::System;
};

}  // namespace

void install_appearance() {
  if (dynamic_cast<FlatStyle*>(QApplication::style()) != nullptr) return;
  QApplication::setStyle(new FlatStyle);
  set_magnification(1);
  set_appearance(Appearance::System);
}

void set_appearance(Appearance appearance) {
  Colours::instance().choose(appearance);
}

void set_magnification(double factor) {
  const QFont system = QFontDatabase::systemFont(QFontDatabase::GeneralFont);
  QFont font(QStringList{"Inter", system.family()});
  font.setPixelSize(qRound(factor * std::max(13, QFontInfo(system).pixelSize())));
  font.setHintingPreference(QFont::PreferVerticalHinting);
  QApplication::setFont(font);
  for (QWidget* widget : QApplication::allWidgets()) {
    if (const QVariant type = widget->property(type_property); type.isValid())
      set_type(*widget, static_cast<Type>(type.toInt()));
  }
}

void set_type(QWidget& widget, Type type) {
  constexpr std::array sizes{0.9, 1.0, 1.2, 1.0, 1.2, 1.55};
  QFont font;
  font.setPixelSize(em(sizes.at(static_cast<std::size_t>(type))));
  font.setWeight(type >= Type::Strong ? QFont::DemiBold : QFont::Normal);
  widget.setFont(font);
  widget.setProperty(type_property, static_cast<int>(type));
}

int em(double multiple) {
  return qRound(multiple * QApplication::font().pixelSize());
}

}  // namespace mantissa::ui
