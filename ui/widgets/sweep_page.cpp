#include "ui/widgets/sweep_page.hpp"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>
#include <QStringList>
#include <QVBoxLayout>

#include <optional>
#include <string>
#include <utility>

#include "core/base/text.hpp"
#include "core/study/survey.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/card_box.hpp"
#include "ui/widgets/grid_form.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

SweepPage::SweepPage(Session& session)
    : ChartPage(session),
      start_(make_button("sweep_start", "",
                         "First finds what fits and how long it will take, from a few real steps. "
                         "A second press starts the sweep.")),
      form_(new GridForm(start_)),
      outlook_(plain_label("sweep_outlook", this)),
      views_(new QStackedWidget),
      card_(new CardBox({"Estimate for…"})) {
  for (const ChartKind kind : {ChartKind::SweepLines, ChartKind::SweepMap, ChartKind::SweepCost})
    views_->addWidget(make_view(kind));
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 6, 0, 0);
  column->addWidget(form_);
  column->addWidget(outlook_);
  column->addLayout(make_view_controls());
  column->addWidget(views_, 1);
  connect(form_, &GridForm::edited, this, &SweepPage::forget_survey);
  connect(start_, &QPushButton::clicked, this, [this] {
    awaits_survey_ = std::exchange(surveyed_, {}).isEmpty();
    awaits_survey_ ? Q_EMIT survey_requested() : Q_EMIT start_requested();
  });
  connect(&session, &Session::surveyed, this, [this](const QString& outlook) {
    if (std::exchange(awaits_survey_, false)) surveyed_ = outlook;
  });
  connect(&session, &Session::activity_changed, this, &SweepPage::update_controls);
}

QLayout* SweepPage::make_view_controls() {
  auto* row = new QHBoxLayout;
  QComboBox* view = add_choice(*row, "sweep_view", {"Lines", "Heat map", "Quality against cost"},
                               "The last takes the chosen speed, memory or time for the cost.");
  connect(view, &QComboBox::currentIndexChanged, views_, &QStackedWidget::setCurrentIndex);
  measure_ = add_choice(
      *row, "sweep_measure",
      {"Quality", "Training loss", "Speed", "Memory", "Training time", "Speed on a card"},
      "Quality is on the test split. A card's speed is estimated, for eager PyTorch.");
  across_ =
      add_choice(*row, "sweep_across", {},
                 "The setting along the x axis. Every combination of the others gets a line.");
  card_->setObjectName("sweep_card");
  card_->setAccessibleName("Card to estimate for");
  card_->setToolTip(as_tooltip("The card of \"Speed on a card\"."));
  row->addWidget(card_, 1);
  connect(card_, &CardBox::chosen, this, &SweepPage::refresh);
  return row;
}

void SweepPage::forget_survey() {
  surveyed_.clear();
  awaits_survey_ = false;
  update_controls();
}

ChartOptions SweepPage::options() const {
  ChartOptions options{.card = card_->card(),
                       .measure = static_cast<Measure>(measure_->currentIndex())};
  if (const int axis = across_->currentIndex(); axis >= 0) options.across = axes_.at(axis);
  return options;
}

void SweepPage::update_controls() {
  const RunSet& runs = session().runs();
  const std::optional<Sweep>& sweep = runs.sweep;
  axes_ = sweep ? axes_of(*sweep) : std::vector{Axis::Recipe};
  QStringList titles;
  for (const Axis axis : axes_) titles.push_back("Across: " + to_qt(lower_case(title_of(axis))));
  set_items(*across_, titles);
  card_->setEnabled(options().measure == Measure::EstimatedSpeed);
  form_->setVisible(!runs.lesson);
  start_->setText(surveyed_.isEmpty() ? "Time the sweep" : "▶ Start the sweep");
  start_->setEnabled(session().activity() == Activity::Idle);
  const std::vector<std::string> obstacles =
      sweep && surveyed_.isEmpty() ? obstacle_notes(*sweep) : std::vector<std::string>{};
  outlook_->setText(!surveyed_.isEmpty() ? surveyed_
                    : obstacles.empty()  ? ""
                                         : to_qt(obstacles.front()));
  outlook_->setToolTip(obstacles.empty() ? "" : as_tooltip(to_qt(join(obstacles, "\n"))));
  outlook_->setVisible(!outlook_->text().isEmpty());
}

}  // namespace mantissa::ui
