#include "ui/widgets/appearance.hpp"

#include <QApplication>
#include <QPalette>

#include "ui/charts/theme.hpp"

namespace mantissa::ui {
namespace {

QPalette palette_for(Theme theme) {
  const QColor window = theme.dark ? QColor(0x3c, 0x40, 0x47) : QColor(0xef, 0xef, 0xef);
  QPalette palette(theme.dark ? window.lighter(125) : window, window);
  palette.setColor(QPalette::Base, theme.paper());
  palette.setColor(QPalette::AlternateBase, theme.faded(theme.ink(), 0.04));
  palette.setColor(QPalette::PlaceholderText, theme.faded(theme.ink(), 0.55));
  palette.setColor(QPalette::Highlight, QColor(0x30, 0x8c, 0xc6));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
    palette.setColor(role, theme.ink());
    palette.setColor(QPalette::Disabled, role, theme.faded(theme.ink(), theme.dark ? 0.62 : 0.4));
  }
  return palette;
}

}  // namespace

void set_appearance(Appearance appearance) {
  static const QPalette system = QApplication::palette();
  QApplication::setPalette(
      appearance == Appearance::System ? system : palette_for({appearance == Appearance::Dark}));
}

}  // namespace mantissa::ui
