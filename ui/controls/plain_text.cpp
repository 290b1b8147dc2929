#include "ui/controls/plain_text.hpp"

#include <QComboBox>
#include <QDir>
#include <QLabel>
#include <QMessageBox>
#include <QPushButton>
#include <QScreen>
#include <QScrollArea>
#include <QToolButton>

#include <map>

#include "ui/charts/label.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/icons.hpp"

namespace mantissa::ui {
namespace {

/// Nested layouts ask for the same height many times, and QLabel lays out its text for each.
class WrappedLabel final : public QLabel {
 public:
  using QLabel::QLabel;

  int heightForWidth(int width) const override {
    constexpr std::size_t max_widths = 8;
    const Content content{text(), font(), contentsMargins(), minimumSize(), wordWrap()};
    if (std::exchange(content_, content) != content || heights_.size() > max_widths)
      heights_.clear();
    const auto [known, is_new] = heights_.try_emplace(width);
    if (is_new) known->second = QLabel::heightForWidth(width);
    return known->second;
  }

 private:
  using Content = std::tuple<QString, QFont, QMargins, QSize, bool>;

  mutable Content content_;
  mutable std::map<int, int> heights_;
};

}  // namespace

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
  auto* label = new WrappedLabel(parent);
  label->setObjectName(name);
  label->setTextFormat(Qt::PlainText);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setWordWrap(true);
  label->setMinimumWidth(1);  // A long path must not widen the window.
  return label;
}

QLabel* styled_label(const QString& name, Type type, const QString& text) {
  QLabel* label = plain_label(name, nullptr);
  set_type(*label, type);
  label->setText(text);
  return label;
}

QLabel* muted_label(const QString& name, Type type, const QString& text) {
  QLabel* label = styled_label(name, type, text);
  label->setProperty("is_muted", true);
  show_as_error(*label, false);
  return label;
}

void show_as_error(QLabel& label, bool is_error) {
  label.setForegroundRole(is_error                              ? QPalette::BrightText
                          : label.property("is_muted").toBool() ? QPalette::PlaceholderText
                                                                : QPalette::WindowText);
}

QToolButton* icon_button(const QString& name, std::string_view icon, const QString& meaning) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setIcon(line_icon(icon));
  button->setToolTip(as_tooltip(meaning));
  button->setAccessibleName(meaning);
  button->setAutoRaise(true);
  return button;
}

QToolButton* link_button(const QString& name, const QString& text, const QString& tooltip) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setText(text);
  button->setToolTip(as_tooltip(tooltip));
  button->setToolButtonStyle(Qt::ToolButtonTextOnly);
  button->setAutoRaise(true);
  button->setProperty(link_property, true);
  set_type(*button, Type::Strong);
  return button;
}

QScrollArea* scrolling(QWidget* content) {
  auto* area = new QScrollArea;
  area->setWidget(content);
  area->setWidgetResizable(true);
  area->setFrameShape(QFrame::NoFrame);
  area->setFocusPolicy(Qt::NoFocus);
  for (QWidget* part : {content, area->viewport()}) part->setAutoFillBackground(false);
  return area;
}

void resize_dialog(QWidget& dialog, QSize size) {
  dialog.resize(size.boundedTo(dialog.screen()->availableSize() - QSize(0, 40)));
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
