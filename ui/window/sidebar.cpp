#include "ui/window/sidebar.hpp"

#include <QEvent>
#include <QLabel>
#include <QMenu>
#include <QPushButton>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/runs/resolve.hpp"
#include "ui/controls/icons.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/segmented.hpp"
#include "ui/pages/run_model.hpp"
#include "ui/pages/run_result.hpp"
#include "ui/window/live_bar.hpp"
#include "ui/window/places.hpp"
#include "ui/window/run_list.hpp"

namespace mantissa::ui {
namespace {

constexpr double sidebar_ems = 13.6;
constexpr const char* failing_precision = "fp16-pure";

}  // namespace

Sidebar::Sidebar(Places& places, RunModel& model, LiveBar* live)
    : places_(places),
      state_(model.state()),
      buttons_(new Segmented(Qt::Vertical)),
      heading_(muted_label("", Type::Strong)),
      empty_(muted_label("no_runs", Type::Small,
                         "Each precision that you train is listed here, with its colour.")),
      list_(new RunList(model, "run_list")),
      fail_(make_button("show_failure", "See a precision fail",
                        "Train the same model in pure FP16, as model.half() does. With Adam, that "
                        "usually diverges at once.")) {
  for (int number = 1; const PlaceInfo& place : all_places) {
    QToolButton* button = buttons_->add(QString("place_") + place.key, place.title,
                                        QString("%1 (Ctrl+%2)").arg(place.purpose).arg(number++));
    button->setIcon(line_icon(place.key));
    button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    set_type(*button, Type::Strong);
  }
  QToolButton* commands =
      icon_button("run_options", "more", "Rename, recolour, fork or delete the selected run");
  auto* menu = new QMenu(commands);
  list_->insertAction(list_->actions().back(), live->fork_menu().menuAction());
  menu->addActions(list_->actions());
  commands->setMenu(menu);
  commands->setPopupMode(QToolButton::InstantPopup);
  connect(menu, &QMenu::aboutToShow, this, [this] {
    if (state_.selected() == no_run && state_.runs().size() > 0)
      list_->setCurrentIndex(list_->model()->index(0, 0));
  });
  fail_->setIcon(line_icon("play"));
  heading_->setIndent(tight_gap + 2);
  empty_->setIndent(tight_gap + 2);
  auto* header = new QHBoxLayout;
  header->addWidget(heading_, 1);
  header->addWidget(commands);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, tight_gap, 0, 0);
  column->setSpacing(tight_gap);
  column->addWidget(buttons_);
  column->addLayout(header);
  column->addWidget(empty_);
  column->addWidget(list_, 1);
  column->addWidget(fail_);
  column->addWidget(live);
  setFixedWidth(em(sidebar_ems));

  connect(buttons_, &Segmented::chosen, this,
          [this](int place) { places_.open(static_cast<Place>(place)); });
  connect(fail_, &QPushButton::clicked, this, [this] {
    Experiment experiment = experiment_of(state_.runs().records());
    experiment.precisions = {failing_precision};
    experiment.seeds = 1;
    Q_EMIT state_.training_requested(experiment);
  });
  connect(&places, &Places::changed, this, &Sidebar::refresh);
  connect(&state_.session(), &Session::changed, this, &Sidebar::refresh);
  refresh();
}

void Sidebar::changeEvent(QEvent* event) {
  if (event->type() == QEvent::FontChange) setFixedWidth(em(sidebar_ems));
  QWidget::changeEvent(event);
}

// Adam's default epsilon is zero in FP16.
bool Sidebar::could_show_a_failure() const {
  const RunSet& runs = state_.runs();
  if (runs.size() == 0 || runs.sweep || runs.lesson || runs.tuning || warnings_ > 0 ||
      state_.session().activity() != Activity::Idle)
    return false;
  return std::ranges::all_of(runs.records(), [](const RunRecord& run) {
    const Settings& settings = run.settings;
    return is_adam(settings.optimizer) && settings.adam_epsilon <= OptimizerRule{}.epsilon &&
           run.recipe.name != failing_precision;
  });
}

void Sidebar::refresh() {
  const RunSet& runs = state_.runs();
  const std::vector<int> listed = runs.listed();
  const auto warnings = static_cast<int>(
      std::ranges::count_if(listed, [&](int run) { return is_troubled(runs, run); }));
  if (std::exchange(warnings_, warnings) != warnings) {
    QToolButton& diagnose = buttons_->button(static_cast<int>(Place::Diagnose));
    diagnose.setText(warnings == 0 ? "Diagnose" : QString("Diagnose (%1)").arg(warnings));
    diagnose.setIcon(warnings == 0 ? line_icon("diagnose")
                                   : line_icon("warning", QPalette::BrightText));
  }
  buttons_->set_current(static_cast<int>(places_.page().place));
  heading_->setText(runs.size() > 1 ? QString("%1 runs").arg(runs.size()) : "Runs");
  empty_->setVisible(runs.size() == 0);
  list_->setFocusPolicy(runs.size() == 0 ? Qt::NoFocus : Qt::StrongFocus);
  fail_->setVisible(could_show_a_failure());
}

}  // namespace mantissa::ui
