#include "ui/window/live_bar.hpp"

#include <QCheckBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QToolButton>

#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

/// Before any schedule.
double present_rate(const RunRecord& run) {
  double rate = run.settings.learning_rate;
  for (const Change& change : run.changes) {
    if (change.kind == Change::Kind::LearningRate) rate = change.value;
  }
  return rate;
}

QString present_scale(const RunRecord& run) {
  double scale =
      run.steps.empty() ? run.recipe.loss_scale.initial : run.steps.back().main.loss_scale;
  for (const Change& change : run.changes) {
    if (change.kind == Change::Kind::LossScale && change.step >= std::ssize(run.steps))
      scale = change.value;
  }
  const int exponent = std::ilogb(scale);
  return exponent > 9 && std::exp2(exponent) == scale ? QString("2^%1").arg(exponent)
                                                      : QString::number(scale);
}

}  // namespace

LiveBar::LiveBar(ViewState& state, std::function<std::vector<Recipe>()> custom)
    : state_(state),
      custom_(std::move(custom)),
      name_(styled_label("live_run", Type::Small)),
      all_(new QCheckBox("All runs")),
      forks_(new QMenu("&Fork into", this)) {
  setObjectName("live_controls");
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(usual_gap, usual_gap, usual_gap, tight_gap);
  grid->setSpacing(tight_gap);
  grid->addWidget(name_, 0, 0, 1, 2);
  rate_ = add_value("live_lr", "learning rate", Command::Kind::LearningRate,
                    "Type a learning rate and press Enter. Any schedule multiplies it.");
  scale_ = add_value("live_scale", "loss scale", Command::Kind::LossScale,
                     "Type a loss scale, such as 1024 or 2^10, and press Enter. A dynamic one "
                     "moves on from there.");
  QToolButton* fork = link_button(
      "fork", "Fork…",
      "A copy of the run continues from this step in another recipe, beside it. It keeps the loss "
      "scale only if that recipe has the same loss scaler.");
  fork->setMenu(forks_);
  fork->setPopupMode(QToolButton::InstantPopup);
  all_->setObjectName("live_all");
  all_->setToolTip("Change every run that is training, and not only this one.");
  set_type(*all_, Type::Small);
  grid->addWidget(all_, 3, 0);
  grid->addWidget(fork, 3, 1, Qt::AlignRight);
  grid->setColumnStretch(1, 1);
  connect(forks_, &QMenu::aboutToShow, this, &LiveBar::offer_forks);
  connect(all_, &QCheckBox::toggled, this, &LiveBar::refresh);
  connect(&state, &ViewState::selection_changed, this, &LiveBar::refresh);
  connect(&state.session(), &Session::activity_changed, this, &LiveBar::refresh);
  connect(&state.session(), &Session::changed, this, &LiveBar::refresh);
  refresh();
}

QLineEdit* LiveBar::add_value(const QString& name, const QString& title, Command::Kind kind,
                              const QString& tooltip) {
  auto* edit = new QLineEdit;
  edit->setObjectName(name);
  edit->setAccessibleName(title);
  edit->setToolTip(
      as_tooltip(tooltip + " The change is marked among the events, and run.json keeps it."));
  edit->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  connect(edit, &QLineEdit::returnPressed, this, [=, this] { send_value(*edit, kind); });
  QLabel* label = muted_label("", Type::Small, capitalised(title));
  label->setWordWrap(false);
  auto& grid = dynamic_cast<QGridLayout&>(*layout());
  const int row = grid.rowCount();
  grid.addWidget(label, row, 0);
  grid.addWidget(edit, row, 1);
  return edit;
}

void LiveBar::send_value(QLineEdit& edit, Command::Kind kind) {
  QString text = edit.text().trimmed();
  edit.setModified(false);
  if (text.isEmpty() || live_run() == no_run) return;
  // A learning rate is small, so a comma in it can only be a decimal one.
  if (kind == Command::Kind::LearningRate) text.replace(',', '.');
  const std::optional<double> value = parse_scale_value(text.toStdString());
  if (!value) {
    show_problem(
        window(),
        QString("The %1 cannot be \"%2\". Use a positive number, like 0.001, 1e-3 or 2^10.")
            .arg(edit.accessibleName(), text));
    return;
  }
  state_.session().send({kind, target(), *value});
  edit.clearFocus();
}

void LiveBar::offer_forks() {
  forks_->clear();
  std::vector<Recipe> recipes = custom_();
  for (const Preset& preset : all_presets()) recipes.push_back(preset.recipe);
  for (const Recipe& recipe : recipes) {
    QAction* action = forks_->addAction(as_menu_text(to_qt(recipe.title)));
    action->setObjectName("fork_" + to_qt(recipe.name));
    connect(action, &QAction::triggered, this, [=, this] {
      if (live_run() != no_run) state_.session().send({Command::Kind::Fork, target(), 0, recipe});
    });
  }
}

int LiveBar::live_run() const {
  const RunSet& runs = state_.runs();
  const Range live = state_.session().live_runs();
  int first = no_run;
  for (auto run = static_cast<int>(live.begin); run < live.end; ++run) {
    if (runs[run].summary.status != Status::Running || runs[run].summary.is_being_diagnosed())
      continue;
    if (runs.first_seed(run) == state_.selected_first_seed()) return run;
    if (first == no_run) first = run;
  }
  return first;
}

std::optional<std::size_t> LiveBar::target() const {
  if (all_->isChecked()) return std::nullopt;
  return live_run() - state_.session().live_runs().begin;
}

void LiveBar::refresh() {
  const int run = live_run();
  forks_->setEnabled(run != no_run);
  if (parentWidget() != nullptr || run == no_run) setVisible(run != no_run);
  if (run == no_run) return;
  const RunRecord& record = state_.runs()[run];
  name_->setText(all_->isChecked() ? "Change every run"
                                   : "Change " + to_qt(state_.runs().comparisons()[run].label));
  for (const auto& [edit, text] :
       {std::pair(rate_, QString::number(present_rate(record))), {scale_, present_scale(record)}}) {
    // What the user is typing stays.
    if (!(edit->hasFocus() && edit->isModified()) && edit->text() != text) edit->setText(text);
  }
}

}  // namespace mantissa::ui
