#include "ui/controls/flat_style.hpp"

#include <QPainter>
#include <QStyleOption>
#include <QWidget>

#include "ui/charts/theme.hpp"
#include "ui/controls/appearance.hpp"
#include "ui/controls/icons.hpp"

namespace mantissa::ui {
namespace {

bool has_state(const QStyleOption& option, QStyle::StateFlag flag) {
  return option.state.testFlag(flag);
}

bool is_primary(const QStyleOption& option, const QWidget* widget) {
  return widget != nullptr && widget->property(primary_property).toBool() &&
         has_state(option, QStyle::State_Enabled);
}

QColor field_border(const QStyleOption& option, Theme theme) {
  return has_state(option, QStyle::State_HasFocus) ? theme.accent()
                                                   : theme.faded(theme.ink(), 0.24);
}

void paint_button(QPainter& painter, const QStyleOption& option, const QWidget* widget) {
  const Theme theme = Theme::of(option.palette);
  const bool is_touched =
      has_state(option, QStyle::State_Enabled) &&
      (has_state(option, QStyle::State_MouseOver) || has_state(option, QStyle::State_Sunken));
  const bool is_bare = has_state(option, QStyle::State_AutoRaise);
  if (is_primary(option, widget)) {
    paint_rounded(painter, option.rect, is_touched ? theme.accent().darker(112) : theme.accent(),
                  Qt::transparent);
  } else if (has_state(option, QStyle::State_On)) {
    paint_rounded(painter, option.rect, translucent(theme.accent(), 0.16F), Qt::transparent);
  } else if (is_bare) {
    paint_rounded(painter, option.rect, translucent(theme.ink(), 0.08F), Qt::transparent);
  } else {
    paint_rounded(painter, option.rect, theme.faded(theme.ink(), is_touched ? 0.07 : 0),
                  theme.faded(theme.ink(), 0.24));
  }
}

void paint_chevron(QPainter& painter, QRect cell, const char* name, const QStyleOption& option) {
  QRect square(0, 0, em(0.9), em(0.9));
  square.moveCenter(cell.center());
  line_icon(name).paint(&painter, square, Qt::AlignCenter,
                        has_state(option, QStyle::State_Enabled) ? QIcon::Normal : QIcon::Disabled);
}

/// With the colour of its text.
template <class Option>
Option labelled(const QStyleOption& option, const QWidget* widget) {
  Option label = *qstyleoption_cast<const Option*>(&option);
  if (is_primary(option, widget))
    label.palette.setColor(QPalette::ButtonText, Theme::of(option.palette).paper());
  if (widget != nullptr && widget->property(link_property).toBool())
    label.palette.setColor(QPalette::ButtonText, Theme::of(option.palette).accent());
  return label;
}

}  // namespace

void paint_rounded(QPainter& painter, QRectF rect, const QColor& fill, const QColor& border,
                   double radius) {
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(border);
  painter.setBrush(fill);
  painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
  painter.restore();
}

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option,
                              QPainter* painter, const QWidget* widget) const {
  const Theme theme = Theme::of(option->palette);
  const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
  if (element == PE_PanelButtonCommand || element == PE_PanelButtonTool) {
    paint_button(*painter, *option, widget);
  } else if (element == PE_PanelLineEdit && frame != nullptr && frame->lineWidth > 0) {
    paint_rounded(*painter, option->rect, theme.paper(), field_border(*option, theme));
  } else if (element == PE_IndicatorCheckBox) {
    const bool is_on = has_state(*option, State_On);
    paint_rounded(*painter, option->rect, is_on ? theme.accent() : theme.paper(),
                  is_on ? theme.accent() : theme.faded(theme.ink(), 0.45), 3);
    if (is_on) line_icon("check", QPalette::Base).paint(painter, option->rect);
  } else if (element == PE_FrameFocusRect) {
    if (has_state(*option, State_KeyboardFocusChange))
      paint_rounded(*painter, option->rect, Qt::transparent,
                    is_primary(*option, widget) ? theme.paper() : theme.accent(), 4);
  } else {
    QProxyStyle::drawPrimitive(element, option, painter, widget);
  }
}

void FlatStyle::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                            const QWidget* widget) const {
  const Theme theme = Theme::of(option->palette);
  if (element == CE_PushButtonLabel) {
    const auto label = labelled<QStyleOptionButton>(*option, widget);
    QProxyStyle::drawControl(element, &label, painter, widget);
  } else if (element == CE_ToolButtonLabel) {
    auto label = labelled<QStyleOptionToolButton>(*option, widget);
    if (label.toolButtonStyle == Qt::ToolButtonTextBesideIcon) {
      label.rect.adjust(tight_gap, 0, 0, 0);
      label.text.prepend(u'\u2009');
    }
    QProxyStyle::drawControl(element, &label, painter, widget);
  } else if (const auto* bar = qstyleoption_cast<const QStyleOptionProgressBar*>(option)) {
    QRectF rect = bar->rect;
    paint_rounded(*painter, rect, theme.border(), Qt::transparent, 3);
    rect.setWidth(rect.width() * bar->progress / std::max(1, bar->maximum));
    if (rect.width() > 1) paint_rounded(*painter, rect, theme.accent(), Qt::transparent, 3);
  } else if (element == CE_HeaderSection || element == CE_HeaderEmptyArea) {
    painter->fillRect(option->rect, theme.paper());
    painter->fillRect(option->rect.adjusted(0, option->rect.height() - 1, 0, 0), theme.border());
  } else if (element == CE_MenuBarItem && !has_state(*option, State_Selected)) {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): Fusion's has a line below.
    QCommonStyle::drawControl(element, option, painter, widget);
  } else if (element != CE_MenuBarEmptyArea) {
    QProxyStyle::drawControl(element, option, painter, widget);
  }
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                                   QPainter* painter, const QWidget* widget) const {
  const Theme theme = Theme::of(option->palette);
  const auto part = [&](SubControl which) {
    return subControlRect(control, option, which, widget);
  };
  if (control == CC_ComboBox || control == CC_SpinBox)
    paint_rounded(*painter, option->rect, theme.paper(), field_border(*option, theme));
  if (control == CC_ComboBox) {
    paint_chevron(*painter, part(SC_ComboBoxArrow), "down", *option);
  } else if (control == CC_SpinBox) {
    paint_chevron(*painter, part(SC_SpinBoxUp).translated(-1, 1), "up", *option);
    paint_chevron(*painter, part(SC_SpinBoxDown).translated(-1, -1), "down", *option);
  } else if (control == CC_ScrollBar) {
    const double strength = has_state(*option, State_MouseOver) ? 0.5 : 0.3;
    paint_rounded(*painter, part(SC_ScrollBarSlider).adjusted(2, 2, -2, -2),
                  theme.faded(theme.ink(), strength), Qt::transparent, 3);
  } else if (const auto* tool = qstyleoption_cast<const QStyleOptionToolButton*>(option)) {
    QStyleOptionToolButton plain = *tool;
    plain.features.setFlag(QStyleOptionToolButton::HasMenu, false);
    QProxyStyle::drawComplexControl(control, &plain, painter, widget);
  } else {
    QProxyStyle::drawComplexControl(control, option, painter, widget);
  }
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                                  const QWidget* widget) const {
  QSize result = QProxyStyle::sizeFromContents(type, option, size, widget);
  if (const auto* tool = qstyleoption_cast<const QStyleOptionToolButton*>(option)) {
    const int side = em(has_state(*option, State_AutoRaise) ? 1.85 : 2.1);
    const int padding = tool->toolButtonStyle == Qt::ToolButtonIconOnly ? 0 : em(0.8);
    return QSize(size.width() + padding, 0).expandedTo({side, std::max(side, size.height())});
  }
  if (type == CT_PushButton) result.setWidth(size.width() + em(1.6));
  if (type == CT_PushButton || type == CT_ComboBox || type == CT_LineEdit || type == CT_SpinBox)
    result.setHeight(std::max(em(2), size.height()));
  return result;
}

int FlatStyle::pixelMetric(PixelMetric metric, const QStyleOption* option,
                           const QWidget* widget) const {
  switch (metric) {
    case PM_ScrollBarExtent: return 10;
    case PM_ButtonIconSize:
    case PM_SmallIconSize: return em(1.23);
    case PM_IndicatorWidth:
    case PM_IndicatorHeight: return em(1.15);
    case PM_LayoutHorizontalSpacing:
    case PM_LayoutVerticalSpacing: return usual_gap;
    default: return QProxyStyle::pixelMetric(metric, option, widget);
  }
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* result) const {
  if (hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_EtchDisabledText) return 0;
  return QProxyStyle::styleHint(hint, option, widget, result);
}

}  // namespace mantissa::ui
