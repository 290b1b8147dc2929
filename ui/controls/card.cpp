#include "ui/controls/card.hpp"

#include <QKeyEvent>
#include <QLabel>
#include <QPainter>
#include <QVBoxLayout>

#include "ui/charts/theme.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/icons.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

void Card::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme = Theme::of(palette());
  QPainter painter(this);
  paint_rounded(painter, rect(), theme.paper(), theme.border(), 8);
}

Tile::Tile(const QString& name, std::string_view icon_name, const QString& title,
           const QString& sentence) {
  setObjectName(name);
  setAccessibleName(title);
  setAccessibleDescription(sentence);
  setAttribute(Qt::WA_Hover);
  setCursor(Qt::PointingHandCursor);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);
  if (!icon_name.empty()) setIcon(line_icon(icon_name, QPalette::Highlight));
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(icon_name.empty() ? wide_gap : em(3.6), usual_gap, wide_gap,
                             usual_gap);
  column->setSpacing(tight_gap / 2);
  for (QLabel* label :
       {styled_label("", Type::Strong, title), muted_label("", Type::Body, sentence)}) {
    label->setAttribute(Qt::WA_TransparentForMouseEvents);
    column->addWidget(label);
  }
  column->addStretch();
}

void Tile::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme = Theme::of(palette());
  QPainter painter(this);
  const bool is_pointed_at = isEnabled() && (underMouse() || hasFocus());
  paint_rounded(painter, rect(), theme.faded(theme.accent(), isDown() ? 0.1 : 0),
                is_pointed_at ? theme.accent() : theme.border(), 8);
  const int indent = layout()->contentsMargins().left();
  icon().paint(&painter, QRect(indent / 4, height() / 2 - indent / 4, indent / 2, indent / 2));
}

void Tile::keyPressEvent(QKeyEvent* event) {
  event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter
      ? click()
      : QAbstractButton::keyPressEvent(event);
}

}  // namespace mantissa::ui
