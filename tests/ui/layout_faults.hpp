// Finds what is clipped, elided or overlapping in a window or a figure.
#pragma once

#include <QAbstractButton>
#include <QAbstractScrollArea>
#include <QComboBox>
#include <QLabel>
#include <QLayout>
#include <QLineEdit>
#include <QRegularExpression>
#include <QScrollBar>
#include <QStyleOptionComboBox>

#include "ui/charts/chart_view.hpp"
#include "ui/setup/device_box.hpp"

namespace mantissa::test {

inline QStringList label_faults(const std::vector<ui::Label>& labels, QSizeF size) {
  QStringList faults;
  const auto inner = [](const ui::Label& label) {
    return label.rect().adjusted(0.5, 0.5, -0.5, -0.5);
  };
  for (const ui::Label& label : labels) {
    if (label.text().isEmpty()) continue;
    if (!QRectF({}, size).contains(inner(label))) faults << "\"" + label.text() + "\" is clipped";
    if (label.text().contains(QRegularExpression("….|^and \\d+ more$")))
      faults << "\"" + label.text() + "\" is elided";
    for (const ui::Label& other : std::span(labels.data(), &label)) {
      if (!other.text().isEmpty() && inner(label).intersects(inner(other)))
        faults << "\"" + label.text() + "\" overlaps \"" + other.text() + "\"";
    }
  }
  return faults;
}

inline QStringList axis_faults(const ui::Figure& figure) {
  QStringList faults;
  for (const ui::Panel& panel : figure.layout().panels) {
    const ui::ChartSpec& spec = *panel.spec;
    const bool has_numbers_up = spec.bars.empty() && spec.map.cells.empty();
    if (std::ssize(panel.x_ticks) <
            (spec.x_ticks.empty() ? 3 : std::min<Index>(3, std::ssize(spec.x_ticks))) ||
        (has_numbers_up && panel.y_ticks.size() < 3))
      faults << spec.title + " has too few ticks";
    for (const ui::Label& label :
         has_numbers_up&& spec.bands.empty() ? figure.layout().labels : std::vector<ui::Label>()) {
      if (panel.area.adjusted(1, 1, -1, -1).intersects(label.rect()))
        faults << "\"" + label.text() + "\" covers the plot";
    }
  }
  return faults;
}

inline bool is_cut_off(const QLabel& label) {
  if (label.text().isEmpty()) return false;
  if (!label.wordWrap())
    return label.sizeHint().width() > label.width() || label.sizeHint().height() > label.height();
  const QStringList words = label.text().split(QRegularExpression("[ \n/-]"));
  return label.heightForWidth(label.width()) > label.height() ||
         std::ranges::any_of(words, [&](const QString& word) {
           return label.fontMetrics().horizontalAdvance(word) > label.width() + 1;
         });
}

inline bool is_cut_off(const QComboBox& box) {
  QStyleOptionComboBox option;
  option.initFrom(&box);
  const int room =
      box.style()
          ->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, &box)
          .width();
  const auto* devices = qobject_cast<const ui::DeviceBox*>(&box);
  return box.fontMetrics().horizontalAdvance(devices != nullptr ? devices->short_name()
                                                                : box.currentText()) > room;
}

inline bool is_cut_off(const QWidget& widget) {
  if (const auto* label = qobject_cast<const QLabel*>(&widget)) return is_cut_off(*label);
  if (const auto* box = qobject_cast<const QComboBox*>(&widget)) return is_cut_off(*box);
  if (const auto* edit = qobject_cast<const QLineEdit*>(&widget))
    return edit->text().isEmpty() &&
           edit->fontMetrics().horizontalAdvance(edit->placeholderText()) > edit->width() - 6;
  if (const auto* button = qobject_cast<const QAbstractButton*>(&widget))
    return !button->text().isEmpty() && !button->parent()->inherits("QLineEdit") &&
           (button->sizeHint().width() > button->width() ||
            button->sizeHint().height() > button->height());
  if (const auto* area = qobject_cast<const QAbstractScrollArea*>(&widget))
    return area->inherits("QScrollArea") && area->horizontalScrollBar()->maximum() > 0;
  return false;
}

inline QString name_of(const QWidget& widget) {
  return QString("%1 %2 \"%3\"")
      .arg(widget.metaObject()->className(), widget.objectName(),
           widget.property("text").toString().left(50));
}

inline QStringList layout_faults(const QWidget& window) {
  QStringList faults;
  for (const QWidget* widget : window.findChildren<QWidget*>()) {
    if (!widget->isVisible() || widget->window() != &window) continue;
    if (is_cut_off(*widget)) faults << name_of(*widget) + " is cut off";
    if (const auto* view = qobject_cast<const ui::ChartView*>(widget)) {
      for (const QString& fault :
           label_faults(view->figure().layout().labels, view->size()) + axis_faults(view->figure()))
        faults << widget->objectName() + ": " + fault;
    }
    // Qt places the parts of its own controls, and what scrolls may reach beyond its area.
    const QWidget& parent = *widget->parentWidget();
    if (parent.layout() == nullptr || widget->size().isEmpty()) continue;
    if (!parent.rect().contains(widget->geometry())) faults << name_of(*widget) + " is clipped";
    for (const QWidget* other : parent.findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
      if (other < widget && other->isVisible() && !other->isWindow() &&
          other->geometry().intersects(widget->geometry()))
        faults << name_of(*widget) + " overlaps " + name_of(*other);
    }
  }
  return faults;
}

}  // namespace mantissa::test
