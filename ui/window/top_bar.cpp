#include "ui/window/top_bar.hpp"

#include <QAction>
#include <QEvent>
#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

#include "ui/controls/flat_style.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/segmented.hpp"
#include "ui/window/places.hpp"

namespace mantissa::ui {

TopBar::TopBar(Places& places, QAction& setup, const QList<QAction*>& commands, QMenu& exports)
    : places_(places),
      name_(styled_label("experiment_name", Type::Strong)),
      summary_(muted_label("summary", Type::Small)),
      rename_(icon_button("rename_experiment", "pencil", "Name this experiment")),
      texts_(new QWidget),
      pages_(new Segmented) {
  for (const Places::Page& page : places.pages())
    pages_->add("page_" + page.key, page.title, page.title + " (Ctrl+Tab goes to the next page)");
  summary_->setWordWrap(false);
  summary_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  texts_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  texts_->installEventFilter(this);
  QToolButton* exporting =
      icon_button("exports", "export", "Export a figure, a table, a report or code");
  exporting->setText("Export");
  exporting->setAutoRaise(false);
  exporting->setMenu(&exports);
  exporting->setPopupMode(QToolButton::InstantPopup);
  shrinking_ = {make_command(setup), exporting};

  auto* texts = new QVBoxLayout(texts_);
  texts->setContentsMargins({});
  texts->setSpacing(0);
  auto* naming = new QHBoxLayout;
  naming->setSpacing(0);
  naming->addWidget(name_);
  naming->addWidget(rename_);
  naming->addStretch();
  texts->addLayout(naming);
  texts->addWidget(summary_);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(tight_gap + 2);
  row->addWidget(shrinking_.front());
  row->addWidget(texts_, 1);
  row->addWidget(pages_);
  row->addSpacing(tight_gap);
  row->addWidget(exporting);
  for (QAction* command : commands) {
    QToolButton* button = make_command(*command);
    button->setProperty(primary_property, command == commands.back());
    if (command != commands.back()) shrinking_.push_back(button);
    row->addWidget(button);
  }
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  connect(rename_, &QToolButton::clicked, this, &TopBar::rename_requested);
  connect(pages_, &Segmented::chosen, this,
          [this](int page) { places_.open(places_.pages().at(page).key); });
  connect(&places, &Places::changed, this, &TopBar::list_pages);
  list_pages();
}

QToolButton* TopBar::make_command(QAction& action) {
  auto* button = new QToolButton(this);
  button->setObjectName(action.objectName());
  button->setDefaultAction(&action);
  button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  button->setVisible(action.isEnabled());
  connect(&action, &QAction::enabledChanged, button, &QWidget::setVisible);
  return button;
}

void TopBar::list_pages() {
  for (int number = 0; const Places::Page& page : places_.pages()) {
    pages_->button(number).setVisible(page.place == places_.page().place && Places::offers(page));
    if (&page == &places_.page()) pages_->set_current(number);
    ++number;
  }
}

void TopBar::describe(const QString& name, const QStringList& summary, bool can_rename) {
  rename_->setVisible(can_rename);
  if (name == name_->text() && summary == summary_parts_) return;
  name_->setText(name);
  summary_parts_ = summary;
  fit_summary();
}

void TopBar::fit_summary() {
  rename_->setFixedSize(em(1.7), em(1.35));
  rename_->setIconSize({em(), em()});
  // A label that may wrap always asks for less than its line.
  const int room = texts_->width() - rename_->width();
  name_->setFixedWidth(
      std::clamp(name_->fontMetrics().horizontalAdvance(name_->text()) + 4, 1, std::max(1, room)));
  summary_->setVisible(!summary_parts_.empty());
  QStringList parts = summary_parts_;
  while (!parts.empty() &&
         summary_->fontMetrics().horizontalAdvance(parts.join(" · ")) + 2 > texts_->width())
    parts.pop_back();
  summary_->setText(parts.join(" · "));
  summary_->setToolTip(as_tooltip(summary_parts_.join(" · ")));
}

bool TopBar::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize) fit_summary();
  return false;
}

void TopBar::resizeEvent(QResizeEvent* /*event*/) {
  for (QToolButton* button : shrinking_)
    button->setToolButtonStyle(width() < em(76) ? Qt::ToolButtonIconOnly
                                                : Qt::ToolButtonTextBesideIcon);
}

}  // namespace mantissa::ui
