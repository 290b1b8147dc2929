#include "ui/widgets/setup_panel.hpp"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>
#include <QToolButton>
#include <bit>

#include "core/train/setup.hpp"
#include "ui/widgets/advanced_form.hpp"
#include "ui/widgets/device_box.hpp"
#include "ui/widgets/model_box.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/recipe_list.hpp"

namespace mantissa::ui {

SetupPanel::SetupPanel(QWidget* parent)
    : QWidget(parent),
      form_(new Form),
      advanced_(new AdvancedForm),
      recipes_(new RecipeList([this] { return model_of(experiment().settings); })),
      keep_(new QCheckBox("&Keep earlier runs on the charts")),
      estimate_(plain_label("estimate", this)),
      use_fitting_(make_button("use_fitting", "",
                               "The largest batch at which every chosen precision fits.")),
      chosen_images_(to_qt(default_images())) {
  add_main_rows();
  keep_->setObjectName("keep");
  keep_->setToolTip(as_tooltip(
      "New runs join those on the charts, and the settings that differ are named. Otherwise they "
      "replace them; the earlier ones stay in their folder."));
  auto* unfold = new QToolButton;
  unfold->setObjectName("advanced");
  unfold->setText("&Advanced");
  unfold->setToolTip("The optimizer, the loss scale, the seed and more.");
  unfold->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  unfold->setArrowType(Qt::RightArrow);
  unfold->setAutoRaise(true);
  advanced_->hide();
  connect(unfold, &QToolButton::clicked, this, [=, this] {
    advanced_->setVisible(advanced_->isHidden());
    unfold->setArrowType(advanced_->isHidden() ? Qt::RightArrow : Qt::DownArrow);
  });

  auto* content = new QWidget;
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(0, 0, 4, 0);
  for (QWidget* part : std::initializer_list<QWidget*>{form_, recipes_, keep_, unfold, advanced_}) {
    column->addWidget(part);
  }
  column->addStretch();
  auto* scroll = new QScrollArea;
  scroll->setWidget(content);
  scroll->setWidgetResizable(true);
  scroll->setFrameShape(QFrame::NoFrame);
  scroll->setFocusPolicy(Qt::NoFocus);
  scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(scroll, 1);
  layout->addWidget(estimate_);
  layout->addWidget(use_fitting_);
  use_fitting_->hide();
  connect(use_fitting_, &QPushButton::clicked, this, [this] { set_batch(fitting_batch_); });
  setFixedWidth(content->minimumSizeHint().width() +
                style()->pixelMetric(QStyle::PM_ScrollBarExtent));

  estimate_timer_.setSingleShot(true);
  estimate_timer_.setInterval(150);
  connect(&estimate_timer_, &QTimer::timeout, this, &SetupPanel::estimate);
  for (Form* form : std::initializer_list<Form*>{form_, advanced_}) {
    connect(form, &Form::edited, this, [this] {
      is_untouched_ = false;
      changes_.clear();
      estimate_timer_.start();
    });
  }
  connect(recipes_, &RecipeList::edited, form_, &Form::edited);
  set_experiment({});
  is_untouched_ = true;
  connect(&estimator_, &Estimator::found, this, &SetupPanel::offer_devices);
  connect(&estimator_, &Estimator::estimated, this, &SetupPanel::show_estimate);
  estimator_.find_devices();
}

void SetupPanel::add_main_rows() {
  model_ = new ModelBox;
  form_->add_row(
      {"model", "&Model", "What is trained. Every precision starts from the same weights."},
      model_);
  connect(model_, &ModelBox::chosen, this, [this] {
    follow_model();
    Q_EMIT form_->edited();
  });

  data_ = new QComboBox;
  form_->add_row(
      {"data", "&Data",
       "Fashion-MNIST is 70,000 grey photographs of clothes, by Zalando Research. Shapes "
       "are drawn in colour at any resolution. A folder of IDX files is your own."},
      data_);
  connect(data_, &QComboBox::activated, this, [this] {
    if (data_->currentData().isNull()) choose_data_folder();
    if (data_->count() > 1) chosen_images_ = data_->currentData().toString();
    Q_EMIT form_->edited();
  });

  resolution_ = form_->add_integer(
      {"resolution", "Resolutio&n",
       "Images are resized to this many pixels a side. Twice the resolution takes four times the "
       "activations and the arithmetic."},
      &Settings::resolution, {1, Settings::most_resolution + 1});
  resolution_->setSuffix(" px");
  batch_ = form_->add_integer(
      {"batch", "&Batch",
       "Images in a step. Activations grow with it; weights and optimizer state do "
       "not."},
      &Settings::batch, {1, Settings::most_batch + 1});
  add_length_row();
  device_ = new DeviceBox;
  form_->add_row({"device", "Device",
                  "Where the runs train. A format that the device lacks is emulated, with real "
                  "rounding and memory."},
                 device_);
  connect(device_, &QComboBox::currentIndexChanged, form_, &Form::edited);
}

void SetupPanel::add_length_row() {
  length_ = new QSpinBox;
  length_->setObjectName("length");
  length_->setRange(1, Settings::most_steps);
  length_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  length_unit_ = new QComboBox;
  length_unit_->addItems({"steps", "epochs"});
  length_unit_->setAccessibleName("Unit of length");
  auto* both = new QWidget;
  both->setFocusProxy(length_);
  auto* row = new QHBoxLayout(both);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(length_, 1);
  row->addWidget(length_unit_);
  form_->add_row(
      {"length_row", "&Length",
       "How long each run trains. A step takes one batch; an epoch takes all the data once."},
      both);
  connect(length_, &QSpinBox::valueChanged, form_, &Form::edited);
  connect(length_unit_, &QComboBox::activated, this,
          [this](int unit) { length_->setValue(unit == 0 ? Settings::default_steps : 1); });
}

Experiment SetupPanel::experiment() const {
  Experiment experiment{{}, recipes_->ticked(), recipes_->custom(), changes_};
  Settings& settings = experiment.settings;
  model_->store(settings);
  form_->store(settings);
  advanced_->store(settings);
  settings.device = device_->device();
  settings.data = data_->currentData().toString().toStdString();
  (length_unit_->currentIndex() == 0 ? settings.steps : settings.epochs) = length_->value();
  return experiment;
}

void SetupPanel::set_experiment(const Experiment& experiment) {
  const Settings& settings = experiment.settings;
  if (!settings.data.empty() && settings.data != table_name) chosen_images_ = to_qt(settings.data);
  model_->load(settings);
  form_->load(settings);
  advanced_->load(settings);
  device_->set_device(settings.device);
  follow_model();
  // As given, even if it does not suit the model: the estimate then says why.
  const Index resolution = settings.resolution > 0 ? settings.resolution : Settings{}.resolution;
  resolution_->setValue(static_cast<int>(std::min(resolution, Settings::most_resolution)));
  const Index steps = settings.steps > 0 ? settings.steps : Settings::default_steps;
  length_unit_->setCurrentIndex(settings.epochs > 0 ? 1 : 0);
  length_->setValue(static_cast<int>(
      std::min(settings.epochs > 0 ? settings.epochs : steps, Settings::most_steps)));
  for (const Recipe& recipe : experiment.recipes) recipes_->add(recipe);
  recipes_->tick_only(experiment.precisions);
  Q_EMIT form_->edited();
  changes_ = experiment.changes;
}

std::filesystem::path SetupPanel::folder() const {
  return advanced_->folder().toStdString();
}

void SetupPanel::set_folder(const std::filesystem::path& folder) {
  advanced_->set_folder(to_qt(folder.string()));
}

Earlier SetupPanel::earlier() const {
  return keep_->isChecked() ? Earlier::Keep : Earlier::Replace;
}

void SetupPanel::set_earlier(Earlier earlier) {
  keep_->setChecked(earlier == Earlier::Keep);
}

void SetupPanel::follow_model() {
  const ModelEntry& entry = model_->entry();
  const bool table = entry.task == Task::Regression;
  advanced_->suit(entry);
  form_->enable(resolution_, !table);
  offer_data(table);
  if (entry.task == Task::Generation) {
    resolution_->setValue(
        static_cast<int>(std::bit_ceil<unsigned>(std::max(16, resolution_->value()))));
  }
}

void SetupPanel::offer_data(bool table) {
  data_->clear();
  if (table) {
    data_->addItem("Synthetic table", to_qt(table_name));
    return;
  }
  data_->addItem(fashion_mnist_is_installed() ? "Fashion-MNIST" : "Fashion-MNIST (not installed)",
                 to_qt(fashion_mnist_name));
  data_->addItem("Shapes", to_qt(shapes_name));
  data_->addItem("IDX folder…");
  select_data(chosen_images_);
}

void SetupPanel::select_data(const QString& name) {
  if (data_->findData(name) < 0) {
    const int place = data_->count() - 1;
    data_->insertItem(place, QDir(name).dirName(), name);
    data_->setItemData(place, as_tooltip(name), Qt::ToolTipRole);
  }
  data_->setCurrentIndex(data_->findData(name));
}

void SetupPanel::choose_data_folder() {
  const QString folder = QFileDialog::getExistingDirectory(this, "A folder of IDX files");
  select_data(folder.isEmpty() ? chosen_images_ : folder);
}

void SetupPanel::offer_devices(const Cards& cards, const DeviceInfo& cpu) {
  device_->offer(cards, cpu);
  const bool has_card = std::any_of(cards.offers.begin(), cards.offers.end(),
                                    [](const DeviceOffer& card) { return card.obstacle.empty(); });
  // The CPU's default would leave a card idle, and show no difference in speed.
  if (has_card && is_untouched_) set_experiment({{.resolution = 64, .batch = 512}});
}

void SetupPanel::set_batch(Index batch) {
  batch_->setValue(static_cast<int>(batch));
}

CardBox& SetupPanel::card() {
  return advanced_->card();
}

void SetupPanel::estimate() {
  Q_EMIT settled();
  try {
    estimator_.estimate(experiment());
  } catch (const std::exception& error) {
    estimator_.forget_requests();
    show_estimate({to_qt(error.what()), true});
  }
}

void SetupPanel::show_estimate(const Estimate& estimate) {
  estimate_->setText(estimate.text);
  show_as_error(*estimate_, estimate.is_refusal);
  fitting_batch_ = estimate.fitting_batch;
  use_fitting_->setText(QString("Use a batch of %1").arg(fitting_batch_));
  use_fitting_->setVisible(fitting_batch_ > 0);
}

}  // namespace mantissa::ui
