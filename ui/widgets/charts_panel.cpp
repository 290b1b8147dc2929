#include "ui/widgets/charts_panel.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>

#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

ChartsPanel::ChartsPanel(Session& session) : ChartPage(session) {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 6, 0, 0);
  const auto add_column = [&](ChartId kind, int stretch) -> QBoxLayout& {
    const auto column = static_cast<int>(kind.row());
    auto* controls = new QHBoxLayout;
    grid->addLayout(controls, 0, column);
    grid->addWidget(make_view(kind), 1, column);
    grid->setColumnStretch(column, stretch);
    return *controls;
  };

  QBoxLayout& loss = add_column("loss", 4);
  loss_view_ = add_choice(
      loss, "loss_view", {"Loss", "Difference from FP32", "Loss scale", "Gradient norm"},
      "Runs share their weights and batches, so the difference from FP32 is the work of precision "
      "alone. A dynamic loss scale halves at every overflow.");
  raw_ = add_toggle(loss, "Raw", true, "Show every step's own value.");
  smoothed_ = add_toggle(loss, "Smooth", true, "Show a moving average.");
  logarithmic_ = add_toggle(loss, "Log", false, "A logarithmic axis shows small values and large.");
  // One of the two is always on.
  for (QCheckBox* box : {raw_, smoothed_}) {
    connect(box, &QCheckBox::toggled, this, [=, this](bool checked) {
      if (!checked) (box == raw_ ? smoothed_ : raw_)->setChecked(true);
    });
  }
  memory_view_ = add_choice(
      add_column("memory", 3), "memory_view",
      {"Breakdown", "Across one step", "Breakdown across one step"},
      "Activations pile up in the forward pass and are freed in the backward pass. The last view "
      "shows the run that is selected in the table.");
  QBoxLayout& speed = add_column("speed", 3);
  speed_view_ =
      add_choice(speed, "speed_view", {"Mean", "Step by step", "Where the time goes"},
                 "The mean leaves out the first three steps, and includes the wait for input.");

  gpu_ = new GpuBox({"Estimate for…"});
  gpu_->setObjectName("speed_gpu");
  gpu_->setAccessibleName("GPU to estimate for");
  gpu_->setToolTip(
      as_tooltip("Shows what eager PyTorch would reach on this GPU, beside each measured mean."));
  speed.setStretch(0, 4);
  speed.addWidget(gpu_, 3);
  connect(gpu_, &GpuBox::chosen, this, &ChartsPanel::refresh);
  connect(&session, &Session::rearranged, this, [this] { stacked_run_ = no_run; });
}

QCheckBox* ChartsPanel::add_toggle(QBoxLayout& row, const QString& text, bool checked,
                                   const QString& tooltip) const {
  auto* box = new QCheckBox(text);
  box->setObjectName(text.toLower());
  box->setChecked(checked);
  box->setToolTip(tooltip);
  row.addWidget(box);
  connect(box, &QCheckBox::toggled, this, &ChartsPanel::refresh);
  return box;
}

ChartOptions ChartsPanel::options() const {
  return {.loss = static_cast<LossView>(loss_view_->currentIndex()),
          .raw = raw_->isChecked(),
          .smoothed = smoothed_->isChecked(),
          .logarithmic = logarithmic_->isChecked(),
          .memory = static_cast<MemoryView>(memory_view_->currentIndex()),
          .stacked_run = stacked_run_,
          .speed = static_cast<SpeedView>(speed_view_->currentIndex()),
          .gpu = gpu_->gpu()};
}

void ChartsPanel::set_stacked_run(int run) {
  stacked_run_ = run;
  schedule_refresh();
}

void ChartsPanel::update_controls() {
  for (QCheckBox* box : {raw_, smoothed_, logarithmic_})
    box->setEnabled(options().loss != LossView::Scale);
}

}  // namespace mantissa::ui
