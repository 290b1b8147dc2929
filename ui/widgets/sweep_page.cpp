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
#include "core/experiments/dry_run.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/grid_form.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/slurm_dialog.hpp"

namespace mantissa::ui {

SweepPage::SweepPage(Session& session)
    : ChartPage(session),
      start_(make_button("sweep_start", "",
                         "First finds what fits and how long it will take, from a few real steps. "
                         "A second press starts the sweep.")),
      slurm_button_(
          make_button("slurm", "Slurm…", "Submit the sweep to a cluster, as a job array.")),
      form_(new GridForm(start_, slurm_button_)),
      job_progress_(plain_label("sweep_outlook", this)),
      views_(new QStackedWidget),
      gpu_(new GpuBox({"Estimate for…"})) {
  for (const ChartId kind : std::initializer_list<ChartId>{"sweep", "sweep_map", "sweep_cost"})
    views_->addWidget(make_view(kind));
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 6, 0, 0);
  column->addWidget(form_);
  column->addWidget(job_progress_);
  column->addLayout(make_view_controls());
  column->addWidget(views_, 1);
  connect(form_, &GridForm::edited, this, &SweepPage::forget_dry_run);
  connect(start_, &QPushButton::clicked, this, [this] {
    // A login node has no GPU to time the sweep on.
    awaits_dry_run_ = std::exchange(dry_run_done_, {}).isEmpty() && slurm_.shards == 0;
    awaits_dry_run_ ? Q_EMIT dry_run_requested() : Q_EMIT start_requested();
  });
  connect(slurm_button_, &QPushButton::clicked, this, &SweepPage::edit_slurm);
  connect(&session, &Session::dry_run_done, this, [this](const QString& job_progress) {
    if (std::exchange(awaits_dry_run_, false)) dry_run_done_ = job_progress;
  });
  connect(&session, &Session::activity_changed, this, &SweepPage::update_controls);
}

QLayout* SweepPage::make_view_controls() {
  auto* row = new QHBoxLayout;
  QComboBox* view = add_choice(*row, "sweep_view", {"Lines", "Heat map", "Quality against cost"},
                               "The last takes the chosen speed, memory or time for the cost.");
  connect(view, &QComboBox::currentIndexChanged, views_, &QStackedWidget::setCurrentIndex);
  measure_ =
      add_choice(*row, "sweep_measure",
                 {"Quality", "Training loss", "Speed", "Memory", "Training time", "Speed on a GPU"},
                 "Quality is on the test split. A GPU's speed is estimated, for eager PyTorch.");
  across_ =
      add_choice(*row, "sweep_across", {},
                 "The setting along the x axis. Every combination of the others gets a line.");
  gpu_->setObjectName("sweep_gpu");
  gpu_->setAccessibleName("GPU to estimate for");
  gpu_->setToolTip(as_tooltip("The GPU of \"Speed on a GPU\"."));
  row->addWidget(gpu_, 1);
  connect(gpu_, &GpuBox::chosen, this, &SweepPage::refresh);
  return row;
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
}

void SweepPage::forget_dry_run() {
  dry_run_done_.clear();
  awaits_dry_run_ = false;
  update_controls();
}

ChartOptions SweepPage::options() const {
  ChartOptions options{.gpu = gpu_->gpu(),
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
  gpu_->setEnabled(options().measure == Measure::EstimatedSpeed);
  form_->setVisible(!runs.lesson);
  start_->setText(slurm_.shards > 0         ? "▶ Submit to Slurm"
                  : dry_run_done_.isEmpty() ? "Time the sweep"
                                            : "▶ Start the sweep");
  start_->setEnabled(session().activity() == Activity::Idle);
  const std::vector<std::string> skip_reasons =
      sweep && dry_run_done_.isEmpty() ? skip_reason_notes(*sweep) : std::vector<std::string>{};
  job_progress_->setText(!dry_run_done_.isEmpty() ? dry_run_done_
                         : skip_reasons.empty()   ? ""
                                                  : to_qt(skip_reasons.front()));
  job_progress_->setToolTip(skip_reasons.empty() ? ""
                                                 : as_tooltip(to_qt(join(skip_reasons, "\n"))));
  job_progress_->setVisible(!job_progress_->text().isEmpty());
}

}  // namespace mantissa::ui
