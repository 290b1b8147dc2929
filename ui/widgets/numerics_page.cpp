#include "ui/widgets/numerics_page.hpp"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>
#include <QSlider>

#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

NumericsPage::NumericsPage(Session& session) : ChartPage(session) {
  auto* left = new QHBoxLayout;
  auto* right = new QHBoxLayout;
  run_ = add_choice(*left, "probed_run", {}, "The run to look into.");
  map_ = add_choice(
      *left, "map", {"Gradient error", "Flushed gradients", "Headroom", "Lost updates"},
      "From time to time, a probe runs the next step on a copy of the state, and again in "
      "higher precision. Click a cell to see its histogram.");
  layer_ = add_choice(*right, "layer", {}, "A layer that has weights.");
  tensor_ = add_choice(*right, "tensor", {"Gradients", "Activations", "Weights"},
                       "The gradients and activations are those of the layer's output, as the "
                       "replay found them: before this run's rounding.");
  ChartView* map = make_view("heatmap");
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 6, 0, 0);
  grid->addLayout(left, 0, 0);
  grid->addLayout(right, 0, 1);
  grid->addWidget(map, 1, 0, 2, 1);
  grid->addWidget(make_view("histogram"), 1, 1);
  grid->addLayout(make_scale_row(), 2, 1);
  grid->setColumnStretch(0, 1);
  grid->setColumnStretch(1, 1);

  connect(run_, &QComboBox::activated, this, &NumericsPage::show_run);
  connect(map, &ChartView::clicked, this, &NumericsPage::choose_cell);
  connect(&session, &Session::rearranged, this, [this] { show_run(no_run); });
}

QLayout* NumericsPage::make_scale_row() {
  scale_ = new QSlider(Qt::Horizontal);
  scale_->setObjectName("scale");
  scale_->setRange(0, 40);
  scale_->setPageStep(4);
  scale_->setAccessibleName("Loss scale to try");
  scale_->setToolTip(as_tooltip(
      "Shows what another loss scale would flush or overflow. It does not change the run."));
  scale_text_ = new QLabel;
  scale_text_->setMinimumWidth(fontMetrics().horizontalAdvance("Loss scale 2^40"));
  auto* back = new QPushButton("As it runs");
  back->setObjectName("as_it_runs");
  back->setToolTip("Go back to the run's own scale and its latest probe.");
  back_ = back;
  connect(scale_, &QSlider::valueChanged, this, [this](int exponent) {
    tried_exponent_ = exponent;
    refresh();
  });
  connect(back, &QPushButton::clicked, this, [this] { show_run(chosen_run_); });
  auto* row = new QHBoxLayout;
  row->addWidget(scale_text_);
  row->addWidget(scale_, 1);
  row->addWidget(back);
  return row;
}

void NumericsPage::show_run(int run) {
  chosen_run_ = run;
  step_ = 0;
  tried_exponent_.reset();
  schedule_refresh();
}

void NumericsPage::choose_cell(QPointF point) {
  step_ = std::max<Index>(1, static_cast<Index>(std::ceil(point.x())));
  layer_->setCurrentIndex(std::clamp(layer_->count() - 1 - static_cast<int>(point.y()), 0,
                                     std::max(0, layer_->count() - 1)));
  refresh();
}

ChartOptions NumericsPage::options() const {
  return {.probed_run = chosen_run_,
          .map = static_cast<MapView>(map_->currentIndex()),
          .layer = layer_->currentIndex(),
          .tensor = static_cast<ProbedTensor>(tensor_->currentIndex()),
          .probe_step = step_,
          .scale_exponent = tried_exponent_};
}

void NumericsPage::update_controls() {
  const RunSet& runs = session().runs();
  QStringList names;
  for (const RunComparison& comparison : runs.comparisons())
    names.push_back(to_qt(comparison.label));
  set_items(*run_, names);
  const QSignalBlocker quiet_run(run_);
  const QSignalBlocker quiet_scale(scale_);
  run_->setCurrentIndex(probed_run(runs, options()));

  const auto shown = shown_histogram(runs, options());
  names.clear();
  if (shown) {
    for (const LayerProbe& layer : shown->probe->layers) names.push_back(to_qt(layer.layer));
    scale_->setValue(tried_exponent_.value_or(std::ilogb(shown->layer->gradients.scale)));
  }
  set_items(*layer_, names);
  scale_->setEnabled(shown && options().tensor == ProbedTensor::Gradients);
  scale_text_->setText(QString("Loss scale 2^%1").arg(scale_->value()));
  scale_text_->setEnabled(scale_->isEnabled());
  back_->setEnabled(tried_exponent_ || step_ > 0);
}

}  // namespace mantissa::ui
