#include "ui/pages/sweep_page.hpp"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QStringList>
#include <QVBoxLayout>

#include <optional>
#include <string>
#include <utility>

#include "core/base/text.hpp"
#include "core/experiments/dry_run.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/gpu_box.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/setup/grid_form.hpp"
#include "ui/setup/slurm_dialog.hpp"

namespace mantissa::ui {

namespace {

constexpr std::array<ChartId, 3> sweep_charts{"sweep", "sweep_map", "sweep_cost"};

}  // namespace

SweepPage::SweepPage(ViewState& state)
    : ChartPage(state),
      time_(make_button("time_sweep", "How long will it take?",
                        "Find what fits and how long it will take, from a few real steps.")),
      plan_(new Card),
      form_(new GridForm),
      job_progress_(styled_label("sweep_outlook", Type::Small)),
      gpu_(new GpuBox({"Estimate for…"})) {
  fill_plan_card();
  QWidget* controls = make_view_controls();
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(plan_);
  column->addWidget(controls);
  for (const ChartId kind : sweep_charts) column->addWidget(card(kind), 1);
  offer(plan_);
  offer(controls);
  connect(form_, &GridForm::edited, this, &SweepPage::forget_dry_run);
  connect(time_, &QPushButton::clicked, this, [this] {
    awaits_dry_run_ = true;
    Q_EMIT dry_run_requested();
  });
  connect(&session(), &Session::dry_run_done, this, [this](const QString& outlook) {
    if (std::exchange(awaits_dry_run_, false)) dry_run_done_ = outlook;
  });
  connect(&session(), &Session::rearranged, this, [this] { dry_run_done_.clear(); });
}

void SweepPage::fill_plan_card() {
  QPushButton* slurm =
      make_button("slurm", "Slurm…", "Submit the sweep to a cluster, as a job array.");
  connect(slurm, &QPushButton::clicked, this, &SweepPage::edit_slurm);
  auto* row = new QHBoxLayout;
  row->addWidget(job_progress_, 1);
  row->addWidget(time_);
  row->addWidget(slurm);
  auto* column = new QVBoxLayout(plan_);
  column->setContentsMargins(wide_gap, usual_gap, wide_gap, usual_gap);
  column->addWidget(form_);
  column->addLayout(row);
}

QWidget* SweepPage::make_view_controls() {
  auto* controls = new QWidget;
  auto* row = new FlowLayout(controls);
  view_ = add_choice(*row, "sweep_view", "Chart", {"Lines", "Heat map", "Quality against cost"},
                     "The last takes the chosen speed, memory or time for the cost.");
  measure_ =
      add_choice(*row, "sweep_measure", "Measure",
                 {"Quality", "Training loss", "Speed", "Memory", "Training time", "Speed on a GPU"},
                 "Quality is on the test split. A GPU's speed is estimated, for eager PyTorch.");
  across_ =
      add_choice(*row, "sweep_across", "Across", {},
                 "The setting along the x axis. Every combination of the others gets a line.");
  gpu_->setObjectName("sweep_gpu");
  gpu_->setAccessibleName("GPU to estimate for");
  row->addWidget(gpu_);
  return controls;
}

void SweepPage::set_shared(const QString& text) {
  shared_ = text;
  forget_dry_run();
}

void SweepPage::edit_slurm() {
  auto* dialog = new SlurmDialog(slurm_, window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &QDialog::accepted, this, [=, this] { set_slurm(dialog->options()); });
  dialog->open();
}

void SweepPage::set_slurm(const SlurmOptions& slurm) {
  slurm_ = slurm;
  session().set_slurm(slurm);
  forget_dry_run();
  Q_EMIT slurm_changed();
}

void SweepPage::forget_dry_run() {
  dry_run_done_.clear();
  awaits_dry_run_ = false;
  schedule_refresh();
}

ChartOptions SweepPage::options() const {
  ChartOptions options{.measure = static_cast<Measure>(measure_->currentIndex())};
  if (options.measure == Measure::EstimatedSpeed) options.gpu = state().gpu();
  if (const int axis = across_->currentIndex(); axis >= 0) options.across = axes_.at(axis);
  return options;
}

void SweepPage::update_controls() {
  offer_only({sweep_charts.at(view_->currentIndex())});
  const std::optional<Sweep>& sweep = runs().sweep;
  axes_ = sweep ? axes_of(*sweep) : std::vector{Axis::Recipe};
  QStringList titles;
  for (const Axis axis : axes_) titles.push_back("Across: " + to_qt(lower_case(title_of(axis))));
  set_items(*across_, titles);
  gpu_->setVisible(options().measure == Measure::EstimatedSpeed);
  // A login node has no GPU to time the sweep on.
  time_->setEnabled(session().activity() == Activity::Idle && slurm_.shards == 0);
  const std::vector<std::string> skip_reasons =
      sweep && dry_run_done_.isEmpty() ? skip_reason_notes(*sweep) : std::vector<std::string>{};
  job_progress_->setText(!dry_run_done_.isEmpty() ? dry_run_done_
                         : skip_reasons.empty()
                             ? "Each combination trains in the set-up's " + shared_ + "."
                             : to_qt(skip_reasons.front()));
  job_progress_->setToolTip(skip_reasons.empty() ? ""
                                                 : as_tooltip(to_qt(join(skip_reasons, "\n"))));
}

}  // namespace mantissa::ui
