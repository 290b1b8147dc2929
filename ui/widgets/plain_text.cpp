#include "ui/widgets/plain_text.hpp"

#include <QComboBox>
#include <QDir>
#include <QLabel>
#include <QMessageBox>
#include <QPushButton>

#include "ui/charts/drawn_spec.hpp"

namespace mantissa::ui {

QString with_home(const QString& path) {
  return path == "~" || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

QString as_tooltip(const QString& text) {
  return "<p>" + text.toHtmlEscaped().replace('\n', "<br>") + "</p>";
}

QString as_menu_text(const QString& text) {
  return as_line(text).replace('&', "&&");
}

QLabel* plain_label(const QString& name, QWidget* parent) {
  auto* label = new QLabel(parent);
  label->setObjectName(name);
  label->setTextFormat(Qt::PlainText);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setWordWrap(true);
  label->setMinimumWidth(1);  // A long path must not widen the window.
  return label;
}

void show_as_error(QLabel& label, bool is_error) {
  QPalette palette;
  // Readable on a light and on a dark window.
  if (is_error) palette.setColor(QPalette::WindowText, QColor(0xe0, 0x40, 0x30));
  label.setPalette(palette);
}

QPushButton* make_button(const QString& name, const QString& text, const QString& tooltip) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setToolTip(as_tooltip(tooltip));
  return button;
}

void set_items(QComboBox& box, const QStringList& items) {
  const QSignalBlocker quiet(box);
  while (box.count() > items.size()) box.removeItem(box.count() - 1);
  for (int item = 0; item < items.size(); ++item) {
    const QString text = as_line(items[item]);
    if (item == box.count()) box.addItem(text);
    if (box.itemText(item) != text) box.setItemText(item, text);
  }
}

void show_problem(QWidget* parent, const QString& message) {
  auto* box = new QMessageBox(QMessageBox::Warning, "Mantissa", message, QMessageBox::Ok, parent);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

}  // namespace mantissa::ui
