#include "ui/widgets/live_bar.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>

#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

LiveBar::LiveBar(Session& session, std::function<std::vector<Recipe>()> custom)
    : session_(session), custom_(std::move(custom)), run_(new QComboBox) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  run_->setObjectName("live_run");
  run_->setAccessibleName("Run to change");
  run_->setToolTip(
      as_tooltip("Changes are marked on the loss chart and kept in run.json, which replays them."));
  run_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  row->addWidget(new QLabel("While it trains, change"));
  row->addWidget(run_, 1);
  add_value("live_lr", "learning rate", Command::Kind::LearningRate,
            "Type a learning rate and press Enter.");
  add_value("live_scale", "loss scale", Command::Kind::LossScale,
            "Type a loss scale, such as 1024 or 2^10, and press Enter. A dynamic one moves on from "
            "there.");
  QPushButton* fork =
      make_button("fork", "Fork into",
                  "A copy of the run continues from this step in another recipe, beside it. It "
                  "keeps the loss scale only if that recipe has the same loss scaler.");
  auto* menu = new QMenu(fork);
  fork->setMenu(menu);
  row->addWidget(fork);
  connect(menu, &QMenu::aboutToShow, this, [=, this] { offer_forks(*menu); });
  connect(&session, &Session::activity_changed, this, &LiveBar::refresh);
  connect(&session, &Session::rearranged, this, &LiveBar::refresh);
  refresh();
}

void LiveBar::add_value(const QString& name, const QString& title, Command::Kind kind,
                        const QString& tooltip) {
  auto* edit = new QLineEdit;
  edit->setObjectName(name);
  edit->setAccessibleName(title);
  edit->setPlaceholderText(title + " ↵");
  edit->setToolTip(as_tooltip(tooltip));
  edit->setMaximumWidth(fontMetrics().horizontalAdvance("learning rate ↵") + 30);
  connect(edit, &QLineEdit::returnPressed, this, [=, this] { send_value(*edit, kind); });
  layout()->addWidget(edit);
}

void LiveBar::send_value(QLineEdit& edit, Command::Kind kind) {
  QString text = edit.text().trimmed();
  if (text.isEmpty()) return;
  // A learning rate is small, so a comma in it can only be a decimal one.
  if (kind == Command::Kind::LearningRate) text.replace(',', '.');
  const std::optional<double> value = parse_scale_value(text.toStdString());
  if (!value) {
    show_problem(
        this, QString("The %1 cannot be \"%2\". Use a positive number, like 0.001, 1e-3 or 2^10.")
                  .arg(edit.accessibleName(), text));
    return;
  }
  session_.send({kind, chosen_run(), *value});
  edit.clear();
}

void LiveBar::offer_forks(QMenu& menu) {
  menu.clear();
  std::vector<Recipe> recipes = custom_();
  for (const Preset& preset : all_presets()) recipes.push_back(preset.recipe);
  for (const Recipe& recipe : recipes) {
    QAction* action = menu.addAction(as_menu_text(to_qt(recipe.title)));
    action->setObjectName("fork_" + to_qt(recipe.name));
    connect(action, &QAction::triggered, this, [=, this] {
      session_.send({Command::Kind::Fork, chosen_run(), 0, recipe});
    });
  }
}

std::optional<std::size_t> LiveBar::chosen_run() const {
  if (run_->currentIndex() <= 0) return std::nullopt;
  return run_->currentIndex() - 1;
}

void LiveBar::refresh() {
  const Range live = session_.live_runs();
  QStringList names{"every run"};
  for (Index run = live.begin; run < live.end; ++run)
    names.push_back(to_qt(session_.runs().comparisons()[run].label));
  set_items(*run_, names);
  setEnabled(live.size() > 0);
}

}  // namespace mantissa::ui
