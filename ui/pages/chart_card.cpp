#include "ui/pages/chart_card.hpp"

#include <QActionGroup>
#include <QLabel>
#include <QMenu>
#include <QToolButton>
#include <QVBoxLayout>

#include "ui/controls/icons.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

ChartCard::ChartCard(const QString& name, StepAxis& steps)
    : view_(new ChartView(steps)),
      title_(styled_label(name + "_title", Type::Heading)),
      header_(new QHBoxLayout),
      maximise_(icon_button(name + "_maximise", "maximise",
                            "Maximise this chart, or bring the others back")),
      menu_(new QMenu(this)) {
  view_->setObjectName(name);
  QToolButton* reset =
      icon_button(name + "_reset", "reset", "Reset the zoom. A double click or Esc does the same");
  QToolButton* options = icon_button(name + "_options", "more", "This chart's views and commands");
  options->setMenu(menu_);
  options->setPopupMode(QToolButton::InstantPopup);
  reset->hide();
  header_->setSpacing(0);
  header_->addWidget(title_, 1);
  for (QToolButton* button : {reset, options, maximise_}) header_->addWidget(button);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(wide_gap - 2, tight_gap + 2, usual_gap, tight_gap + 2);
  column->setSpacing(0);
  column->addLayout(header_);
  column->addWidget(view_, 1);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);

  commands_ = menu_->addAction("&Export this chart…", this, &ChartCard::export_requested);
  menu_->addAction("&Copy this chart", this, &ChartCard::copy_requested);
  view_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(view_, &QWidget::customContextMenuRequested, this,
          [this](QPoint place) { menu_->popup(view_->mapToGlobal(place)); });
  connect(view_, &ChartView::zoom_changed, reset,
          [=, this] { reset->setVisible(view_->zoom().is_active()); });
  connect(reset, &QToolButton::clicked, view_, &ChartView::reset_zoom);
  connect(maximise_, &QToolButton::clicked, this, &ChartCard::maximise_requested);
}

void ChartCard::show_chart(ChartSpec spec) {
  title_->setText(as_line(spec.title));
  view_->show_chart(std::move(spec));
}

void ChartCard::show_maximised(bool is_maximised) {
  maximise_->setIcon(line_icon(is_maximised ? "restore" : "maximise"));
}

void ChartCard::add_control(QWidget* control) {
  header_->insertWidget(1, control);
}

QActionGroup* ChartCard::add_choices(const QString& name, const QStringList& titles) {
  auto* group = new QActionGroup(this);
  group->setObjectName(name);
  for (const QString& title : titles) {
    QAction* action = group->addAction(title);
    action->setCheckable(true);
    action->setData(group->actions().size() - 1);
  }
  group->actions().front()->setChecked(true);
  menu_->insertActions(commands_, group->actions());
  menu_->insertSeparator(commands_);
  connect(group, &QActionGroup::triggered, this, &ChartCard::options_changed);
  return group;
}

QAction* ChartCard::add_toggle(const QString& name, const QString& text) {
  auto* action = new QAction(text, this);
  action->setObjectName(name);
  action->setCheckable(true);
  menu_->insertAction(commands_, action);
  menu_->insertSeparator(commands_);
  connect(action, &QAction::toggled, this, &ChartCard::options_changed);
  return action;
}

int choice_in(const QActionGroup& group) {
  return group.checkedAction()->data().toInt();
}

}  // namespace mantissa::ui
