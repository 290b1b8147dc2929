#include "ui/pages/layers_page.hpp"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

#include "core/diagnostics/fixes.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/pages/model_card.hpp"
#include "ui/pages/scale_slider.hpp"

namespace mantissa::ui {

LayersPage::LayersPage(ViewState& state)
    : ChartPage(state),
      model_(new ModelCard),
      scale_(new ScaleSlider),
      about_(styled_label("about_layer", Type::Body)),
      raise_(make_button(
          "raise_layer", "Keep this layer in FP32 and run again",
          "Train the run again from its start, beside this one, with only this layer raised.")) {
  auto* maps = new QWidget;
  auto* maps_row = new QHBoxLayout(maps);
  maps_row->setContentsMargins({});
  map_ = add_choice(*maps_row, "map", "What the heat map shows",
                    {"Gradient error", "Flushed gradients", "Headroom", "Lost updates"},
                    "From time to time, a probe runs the next step on a copy of the state, and "
                    "again in higher precision. "
                    "Click a cell to see its histogram.");
  card("heatmap")->add_control(maps);
  auto* right = new QVBoxLayout;
  QWidget* controls = make_controls();
  right->addWidget(card("histogram"), 1);
  right->addWidget(controls);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->addWidget(model_, 6);
  row->addWidget(card("heatmap"), 6);
  row->addLayout(right, 5);
  offer(controls);
  show_heat_map(false);

  connect(&card("heatmap")->view(), &ChartView::clicked, this, &LayersPage::choose_cell);
  connect(model_, &ModelCard::changed, this, &LayersPage::refresh);
  connect(scale_, &ScaleSlider::moved, this, &LayersPage::refresh);
  connect(raise_, &QPushButton::clicked, this, &LayersPage::raise_layer);
  const auto start_afresh = [this] {
    step_ = 0;
    scale_->forget();
    schedule_refresh();
  };
  connect(&state, &ViewState::selection_changed, this, start_afresh);
  connect(&session(), &Session::rearranged, this, start_afresh);
}

QWidget* LayersPage::make_controls() {
  auto* controls = new Card;
  controls->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  auto* row = new FlowLayout;
  layers_ = add_choice(*row, "layer", "Layer", {}, "A layer that has weights.");
  tensor_ = add_choice(*row, "tensor", "Tensor", {"Gradients", "Activations", "Weights"},
                       "The gradients and activations are those of the layer's output, as the "
                       "replay found them: before this run's rounding.");
  seed_ = add_choice(*row, "probed_seed", "Seed", {}, "The seed to look into.");
  for (QComboBox* box : {layers_, seed_}) box->disconnect(this);
  connect(layers_, &QComboBox::currentIndexChanged, this, [this] {
    model_->select(layers_->currentText().toStdString());
    refresh();
  });
  connect(seed_, &QComboBox::currentIndexChanged, this, [this](int place) {
    const Seeds& seeds = runs().comparisons()[probed_run(runs(), options())].seeds;
    state().select(runs().number_of(*seeds.at(place)));
  });
  auto* column = new QVBoxLayout(controls);
  column->setContentsMargins(wide_gap - 2, usual_gap, usual_gap, usual_gap);
  column->setSpacing(tight_gap);
  column->addWidget(about_);
  column->addLayout(row);
  column->addWidget(scale_);
  column->addWidget(raise_);
  return controls;
}

void LayersPage::show_heat_map(bool shows_map) {
  shows_map_ = shows_map;
  offer(card("heatmap"), shows_map);
  offer(model_, !shows_map);
  if (isVisible()) refresh();
}

void LayersPage::choose_cell(QPointF point) {
  step_ = std::max<Index>(1, static_cast<Index>(std::ceil(point.x())));
  const int row = std::clamp(layers_->count() - 1 - static_cast<int>(point.y()), 0,
                             std::max(0, layers_->count() - 1));
  model_->select(layers_->itemText(row).toStdString());
  refresh();
}

void LayersPage::raise_layer() {
  const int run = probed_run(runs(), options());
  if (run == no_run || model_->selected() == nullptr) return;
  const Variant raised = with_layers_raised(runs()[run], {layer_key(model_->selected()->name)});
  Q_EMIT state().training_requested(fixed_experiment(runs()[run], raised.fix));
}

ChartOptions LayersPage::options() const {
  return {.run = state().selected(),
          .map = static_cast<MapView>(map_->currentIndex()),
          .layer = layer_,
          .tensor = static_cast<ProbedTensor>(tensor_->currentIndex()),
          .probe_step = shows_map_ ? step_ : 0,
          .scale_exponent = scale_->tried()};
}

void LayersPage::update_controls() {
  // The run list should show which run this is.
  if (state().selected() == no_run && runs().size() > 0 && session().activity() == Activity::Idle)
    state().select(probed_run(runs(), options()));
  dynamic_cast<QBoxLayout&>(*layout()).setDirection(is_narrow() ? QBoxLayout::TopToBottom
                                                                : QBoxLayout::LeftToRight);
  const int run = probed_run(runs(), options());
  const auto shown = shown_histogram(runs(), options());
  model_->show_run(runs(), run, shown ? shown->probe : nullptr);
  follow_layer(run == no_run ? nullptr : &runs()[run], shown ? shown->probe : nullptr);
  scale_->follow(runs(), options());
  const Seeds seeds = run == no_run ? Seeds() : runs().comparisons()[run].seeds;
  QStringList names;
  for (const RunRecord* seed : seeds) names << QString("Seed %1").arg(seed->settings.seed);
  set_items(*seed_, names);
  const QSignalBlocker quiet(seed_);
  if (run != no_run)
    seed_->setCurrentIndex(
        static_cast<int>(std::ranges::find(seeds, &runs()[run]) - seeds.begin()));
  seed_->setVisible(seeds.size() > 1);
}

void LayersPage::follow_layer(const RunRecord* run, const Probe* probe) {
  const MappedLayer* layer = model_->selected();
  QStringList names;
  if (probe != nullptr) {
    for (const LayerProbe& each : probe->layers) names << to_qt(each.layer);
  }
  set_items(*layers_, names);
  const QSignalBlocker quiet(layers_);
  if (layer != nullptr)
    layers_->setCurrentIndex(static_cast<int>(names.indexOf(to_qt(layer->name))));
  layer_ = layers_->currentIndex();
  // The picture is the other way to choose one.
  layers_->setVisible(shows_map_ && probe != nullptr);
  about_->setText(layer == nullptr ? "" : description_of(*layer));
  about_->setVisible(layer != nullptr);
  raise_->setEnabled(layer != nullptr && run != nullptr &&
                     !(holds(layer->format, Format::FP32) &&
                       holds(run->recipe.for_layer(layer_key(layer->name)).weights, Format::FP32)));
}

}  // namespace mantissa::ui
