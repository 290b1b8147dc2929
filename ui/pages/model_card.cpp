#include "ui/pages/model_card.hpp"

#include <QComboBox>
#include <QLabel>
#include <QScrollArea>
#include <QVBoxLayout>

#include "core/base/text.hpp"
#include "core/graph/model.hpp"
#include "core/numeric/bit_pattern.hpp"
#include "ui/charts/heat_scale.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

/// The places in the list of colourings. Those before them are the `MapView`s.
constexpr int by_format = 4, by_memory = 5;

QColor format_colour(Format format, Theme theme) {
  const int bits = bit_count(format);
  const char* preset = bits > 16                ? "fp32"
                       : format == Format::BF16 ? "bf16"
                       : bits > 8               ? "fp16"
                                                : "fp16-pure";
  return theme.faded(theme.run(default_colour(find_recipe(preset))), 0.45);
}

QString probed_text(double value, const HeatScale& scale) {
  const QString digits = std::abs(value) >= 10       ? QString::number(value, 'f', 0)
                         : value > 0 && value < 0.01 ? "<0.01"
                                                     : QString::number(value, 'g', 2);
  return digits + (scale.unit() == "%" ? "" : " ") + scale.unit();
}

/// A layer that the recipe singles out shows its format beside any other value.
void name_own_format(const Recipe& recipe, const MappedLayer& layer, LayerPaint& paint) {
  if (std::ranges::count(recipe.layers, layer_key(layer.name), &LayerFormat::layer) > 0)
    paint.value =
        to_qt(info(layer.format).title()) + (paint.value.isEmpty() ? "" : ": " + paint.value);
}

}  // namespace

ModelCard::ModelCard()
    : title_(styled_label("model_title", Type::Heading)),
      note_(muted_label("model_note", Type::Small)),
      colouring_(new QComboBox),
      strip_(new LayerStrip),
      picture_(new ModelPicture),
      scroll_(scrolling(picture_)) {
  reader_.setMaxThreadCount(1);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  colouring_->setObjectName("colouring");
  colouring_->setAccessibleName("Colour the layers by");
  colouring_->setToolTip("What the layers' colours show.");
  for (int view = 0; view < by_format; ++view)
    colouring_->addItem(HeatScale::of(static_cast<MapView>(view)).name);
  colouring_->addItems({"Format", "Memory"});
  auto* header = new QHBoxLayout;
  header->addWidget(title_, 1);
  header->addWidget(colouring_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(wide_gap - 2, usual_gap, usual_gap, usual_gap);
  column->setSpacing(tight_gap);
  column->addLayout(header);
  column->addWidget(note_);
  column->addWidget(strip_);
  column->addWidget(scroll_, 1);
  connect(colouring_, &QComboBox::currentIndexChanged, this, &ModelCard::changed);
  connect(picture_, &ModelPicture::chosen, this, &ModelCard::choose);
  connect(strip_, &LayerStrip::chosen, this, &ModelCard::choose);
}

void ModelCard::choose(int layer) {
  chosen_name_ = layers_[layer].name;
  Q_EMIT changed();
}

void ModelCard::select(const std::string& name) {
  chosen_name_ = name;
}

void ModelCard::read_model(const RunRecord& run) {
  read_for_ = {run.settings, run.recipe};
  layers_.clear();
  fault_.clear();
  reader_.clear();
  RunRecord outline{.settings = run.settings, .recipe = run.recipe};
  outline.data = run.data;
  reader_.start([this, outline, reading = ++readings_] {
    std::vector<MappedLayer> layers;
    QString fault;
    try {
      layers = layer_map(outline);
    } catch (const std::exception& error) {
      fault = to_qt(error.what());
    }
    QMetaObject::invokeMethod(this, [=, this] {
      if (reading != readings_) return;
      layers_ = layers;
      fault_ = fault;
      selected_ = -1;
      Q_EMIT changed();
    });
  });
}

int ModelCard::colouring_for(const Probe* probe) const {
  const int chosen = colouring_->currentIndex();
  if (chosen >= by_format) return chosen;
  const auto has_value = [&](const LayerProbe& layer) {
    return !std::isnan(HeatScale::of(static_cast<MapView>(chosen)).value(layer));
  };
  return probe != nullptr && std::ranges::any_of(probe->layers, has_value) ? chosen : by_format;
}

std::pair<std::vector<LayerPaint>, int> ModelCard::paints_for(const RunRecord& run,
                                                              const Probe* probe) const {
  const Theme theme = Theme::of(palette());
  const int colouring = colouring_for(probe);
  const HeatScale& scale =
      HeatScale::of(static_cast<MapView>(colouring < by_format ? colouring : 0));
  std::map<std::string_view, double> probed;
  if (probe != nullptr) {
    for (const LayerProbe& layer : probe->layers) probed[layer.layer] = scale.value(layer);
  }
  Index largest = 1;
  for (const MappedLayer& layer : layers_) largest = std::max(largest, layer.bytes);
  const Finding* warning = run.summary.first_warning();
  std::vector<LayerPaint> paints;
  std::pair<double, int> worst{-std::numeric_limits<double>::infinity(), 0};
  for (const MappedLayer& layer : layers_) {
    const auto found = probed.find(layer.name);
    const double value = found == probed.end() ? not_a_number : found->second;
    const int number = static_cast<int>(paints.size());
    LayerPaint& paint = paints.emplace_back();
    if (colouring == by_format) {
      paint = {format_colour(layer.format, theme), to_qt(info(layer.format).title())};
    } else if (colouring == by_memory) {
      const double share = static_cast<double>(layer.bytes) / static_cast<double>(largest);
      paint = {theme.faded(theme.accent(), 0.06 + 0.8 * share), to_qt(bytes_text(layer.bytes))};
    } else if (!std::isnan(value)) {
      paint = {scale.colour(value, theme), probed_text(value, scale)};
    }
    if (colouring != by_format) name_own_format(run.recipe, layer, paint);
    paint.is_at_fault = warning != nullptr && warning->op.starts_with(layer.name);
    const double badness = paint.is_at_fault                   ? 1e300
                           : scale.limits[0] < scale.limits[1] ? value
                                                               : -value;
    if (badness > worst.first) worst = {badness, number};
  }
  return {paints, worst.second};
}

void ModelCard::show_run(const RunSet& runs, int run, const Probe* probe) {
  if (run == no_run) {
    read_for_.reset();
    layers_.clear();
    ++readings_;
  } else if (read_for_ != std::pair(runs[run].settings, runs[run].recipe)) {
    read_model(runs[run]);
  }
  title_->setText(run == no_run ? "Model" : to_qt(runs.comparisons()[run].label));
  std::vector<LayerPaint> paints;
  const int before = std::exchange(selected_, -1);
  if (!layers_.empty()) {
    std::tie(paints, selected_) = paints_for(runs[run], probe);
    if (const auto chosen = std::ranges::find(layers_, chosen_name_, &MappedLayer::name);
        chosen != layers_.end())
      selected_ = static_cast<int>(chosen - layers_.begin());
  }
  const int colouring = colouring_->currentIndex();
  QString note =
      colouring == by_memory ? "Each layer's weights and its output for a batch, from their shapes."
      : colouring == by_format ? "The format of each layer's matmul, or else of its output."
      : probe == nullptr || colouring_for(probe) == by_format
          ? "No probe has a value for that, so the colours show formats."
          : QString("%1. Measured at step %2.")
                .arg(HeatScale::of(static_cast<MapView>(colouring)).explanation)
                .arg(probe->step);
  if (std::ranges::any_of(paints, &LayerPaint::is_at_fault))
    note += " The dashed layer failed first.";
  if (layers_.empty())
    note = run == no_run      ? "Press Start. The selected run's layers appear here."
           : fault_.isEmpty() ? "Reading the model…"
                              : fault_;
  note_->setText(note);
  strip_->setVisible(layers_.size() > 24);
  strip_->show_layers(paints, selected_);
  picture_->show_layers(layers_, std::move(paints), selected_);
  if (selected_ < 0 || selected_ == before) return;
  // Once the picture has its height.
  QMetaObject::invokeMethod(
      this,
      [this] {
        if (selected_ < 0 || layers_.empty()) return;
        const QPoint centre = picture_->rect_of(selected_).center().toPoint();
        scroll_->ensureVisible(centre.x(), centre.y(), 0, em(4));
      },
      Qt::QueuedConnection);
}

}  // namespace mantissa::ui
