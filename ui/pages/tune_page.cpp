#include "ui/pages/tune_page.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>

#include "core/experiments/auto_tune.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

TunePage::TunePage(ViewState& state)
    : ChartPage(state),
      tolerance_(new QDoubleSpinBox),
      steps_(new QSpinBox),
      ending_(new Card),
      use_(make_button("use_choice", "Use it",
                       "Tick the chosen recipe, beside FP32, for the next comparison.")),
      export_code_(make_button("export_choice", "Export code…",
                               "The chosen recipe as PyTorch or Keras code.")),
      conclusion_(plain_label("conclusion", this)) {
  auto* ending = new QHBoxLayout(ending_);
  ending->setContentsMargins(wide_gap, usual_gap, wide_gap, usual_gap);
  ending->addWidget(conclusion_, 1);
  ending->addWidget(use_);
  ending->addWidget(export_code_);
  export_code_->setProperty(primary_property, true);
  QWidget* controls = make_controls();
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(controls);
  column->addWidget(ending_);
  column->addWidget(card("tuning"), 1);
  offer(controls);
  connect(use_, &QPushButton::clicked, this, [this] {
    const std::optional<Tuning>& tuning = runs().tuning;
    if (tuning && tuning->choice) Q_EMIT use_requested(*tuning->choice);
  });
  connect(export_code_, &QPushButton::clicked, this, &TunePage::export_code_requested);
}

QWidget* TunePage::make_controls() {
  auto* controls = new QWidget;
  auto* row = new FlowLayout(controls);
  goal_ = add_choice(*row, "goal", "Goal", {"Least memory", "Most speed"},
                     "What to save. The speed of an emulated format never decides.");
  offers_ = add_choice(
      *row, "offers", "Recipes to try", {"From all built-in recipes", "From the ticked recipes"},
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
  for (QWidget* control : std::initializer_list<QWidget*>{tolerance_, steps_})
    row->addWidget(control);
  return controls;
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
  offer(ending_, tuning && !tuning->conclusion.empty());
  conclusion_->setText(tuning ? to_qt(tuning->conclusion) : "");
  for (QPushButton* button : {use_, export_code_}) button->setVisible(tuning && tuning->choice);
}

}  // namespace mantissa::ui
