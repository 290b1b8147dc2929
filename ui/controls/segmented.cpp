#include "ui/controls/segmented.hpp"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QToolButton>

#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

Segmented::Segmented(Qt::Orientation orientation) : group_(new QButtonGroup(this)) {
  auto* row = new QBoxLayout(
      orientation == Qt::Horizontal ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom, this);
  row->setContentsMargins({});
  row->setSpacing(tight_gap / 2);
  setSizePolicy(orientation == Qt::Horizontal ? QSizePolicy::Fixed : QSizePolicy::Preferred,
                QSizePolicy::Fixed);
  connect(group_, &QButtonGroup::idClicked, this, &Segmented::chosen);
}

QToolButton* Segmented::add(const QString& name, const QString& text, const QString& tooltip) {
  auto* made = new QToolButton;
  made->setObjectName(name);
  made->setText(text);
  made->setToolTip(as_tooltip(tooltip));
  made->setCheckable(true);
  made->setAutoRaise(true);
  made->setToolButtonStyle(Qt::ToolButtonTextOnly);
  made->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Fixed);
  group_->addButton(made, static_cast<int>(group_->buttons().size()));
  layout()->addWidget(made);
  return made;
}

QToolButton& Segmented::button(int place) const {
  return *qobject_cast<QToolButton*>(group_->button(place));
}

int Segmented::current() const {
  return group_->checkedId();
}

void Segmented::set_current(int place) {
  group_->setExclusive(false);
  for (QAbstractButton* each : group_->buttons()) each->setChecked(group_->id(each) == place);
  group_->setExclusive(true);
}

}  // namespace mantissa::ui
