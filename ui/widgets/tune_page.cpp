#include "ui/widgets/tune_page.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>

#include "core/experiments/auto_tune.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

TunePage::TunePage(Session& session)
    : ChartPage(session),
      tolerance_(new QDoubleSpinBox),
      steps_(new QSpinBox),
      start_(make_button("auto_tune", "Auto-tune",
                         "Train the trials. They are saved as runs, in a folder of their own.")),
      use_(make_button("use_choice", "Use it",
                       "Tick the chosen recipe, beside FP32, for the next comparison.")),
      export_code_(make_button("export_choice", "Export code…",
                               "The chosen recipe as PyTorch or Keras code.")),
      conclusion_(plain_label("conclusion", this)) {
  auto* ending = new QHBoxLayout;
  ending->addWidget(conclusion_, 1);
  ending->addWidget(use_);
  ending->addWidget(export_code_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 6, 0, 0);
  column->addLayout(make_controls());
  column->addWidget(make_view("tuning"), 1);
  column->addLayout(ending);

  connect(start_, &QPushButton::clicked, this,
          [&] { session.is_tuning() ? session.stop() : Q_EMIT start_requested(); });
  connect(use_, &QPushButton::clicked, this, [&] {
    const std::optional<Tuning>& tuning = session.runs().tuning;
    if (tuning && tuning->choice) Q_EMIT use_requested(*tuning->choice);
  });
  connect(export_code_, &QPushButton::clicked, this, &TunePage::export_code_requested);
  connect(&session, &Session::activity_changed, this, &TunePage::update_controls);
}

QLayout* TunePage::make_controls() {
  auto* row = new QHBoxLayout;
  goal_ = add_choice(*row, "goal", {"Least memory", "Most speed"},
                     "What to save. The speed of an emulated format never decides.");
  offers_ = add_choice(
      *row, "offers", {"From all built-in recipes", "From the ticked recipes"},
      "One that fails is tried again with its fix, or with the layers at fault raised to FP32.");
  tolerance_->setObjectName("tolerance");
  tolerance_->setAccessibleName("Tolerance");
  tolerance_->setDecimals(1);
  tolerance_->setSingleStep(0.5);
  tolerance_->setValue(TuneOptions{}.tolerance);
  tolerance_->setPrefix("within ");
  tolerance_->setSuffix(" points");
  tolerance_->setToolTip(
      as_tooltip("How much accuracy may be lost against FP32. For a GAN or a regression it is "
                 "percent of the error, and at least FP32's spread between seeds."));
  steps_->setObjectName("trial_steps");
  steps_->setAccessibleName("Steps a trial");
  steps_->setRange(1, 1'000'000);
  steps_->setValue(TuneOptions::default_steps);
  steps_->setSuffix(" steps");
  steps_->setToolTip("The length of each trial, on each of two seeds.");
  for (QWidget* control : std::initializer_list<QWidget*>{tolerance_, steps_, start_})
    row->addWidget(control);
  return row;
}

TuneOptions TunePage::tune_options() const {
  return {static_cast<Goal>(goal_->currentIndex()), tolerance_->value()};
}

Experiment TunePage::trials_of(Experiment experiment) const {
  experiment.settings.steps = steps_->value();
  experiment.settings.epochs = 0;
  if (offers_->currentIndex() == 0) experiment.precisions = default_offers();
  return experiment;
}

void TunePage::update_controls() {
  const std::optional<Tuning>& tuning = session().runs().tuning;
  start_->setText(session().is_tuning() ? "Cancel" : "Auto-tune");
  start_->setEnabled(session().is_tuning() || session().activity() == Activity::Idle);
  conclusion_->setText(tuning ? to_qt(tuning->conclusion) : "");
  for (QPushButton* button : {use_, export_code_}) button->setVisible(tuning && tuning->choice);
}

}  // namespace mantissa::ui
