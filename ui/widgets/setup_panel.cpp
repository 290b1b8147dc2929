#include "ui/widgets/setup_panel.hpp"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>
#include <QToolButton>

#include <bit>

#include "core/base/error.hpp"
#include "core/models/catalogue.hpp"
#include "core/models/pt2/archive.hpp"
#include "core/runs/resolve.hpp"
#include "ui/widgets/advanced_form.hpp"
#include "ui/widgets/data_box.hpp"
#include "ui/widgets/device_box.hpp"
#include "ui/widgets/model_box.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/recipe_list.hpp"

namespace mantissa::ui {
namespace {

/// A control cannot hold a path that is not UTF-8, so while it shows `given`, it stands for that.
std::string exact_path(const QString& shown, const std::string& given) {
  return shown == to_qt(given) ? given : shown.toStdString();
}

}  // namespace

SetupPanel::SetupPanel(QWidget* parent)
    : QWidget(parent),
      form_(new Form),
      columns_(new Form),
      advanced_(new AdvancedForm),
      discriminator_(advanced_->findChild<QLineEdit*>("discriminator")),
      recipes_(new RecipeList([this] { return model_of(experiment().settings); })),
      unfold_(new QToolButton),
      keep_(new QCheckBox("&Keep earlier runs on the charts")),
      estimate_(plain_label("estimate", this)),
      use_fitting_(make_button("use_fitting", "",
                               "The largest batch at which every chosen precision fits.")),
      cancel_(make_button("cancel_reading", "Cancel", "Stop reading the data.")) {
  add_main_rows();
  add_column_rows();
  keep_->setObjectName("keep");
  keep_->setToolTip(as_tooltip(
      "New runs join those on the charts, and the settings that differ are named. Otherwise they "
      "replace them; the earlier ones stay in their folder."));

  unfold_->setObjectName("advanced");
  unfold_->setText("&Advanced");
  unfold_->setToolTip("The optimizer, the loss scale, the seed and more.");
  unfold_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  unfold_->setAutoRaise(true);
  set_unfolded(false);
  connect(unfold_, &QToolButton::clicked, this, [this] { set_unfolded(!is_unfolded()); });

  auto* content = new QWidget;
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(0, 0, 4, 0);
  for (QWidget* part :
       std::initializer_list<QWidget*>{form_, columns_, recipes_, keep_, unfold_, advanced_}) {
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
  layout->addWidget(cancel_);
  use_fitting_->hide();
  cancel_->hide();
  connect_estimates();
  connect(use_fitting_, &QPushButton::clicked, this, [this] { set_batch(fitting_batch_); });
  setFixedWidth(content->minimumSizeHint().width() +
                style()->pixelMetric(QStyle::PM_ScrollBarExtent));

  estimate_timer_.setSingleShot(true);
  estimate_timer_.setInterval(150);
  connect(&estimate_timer_, &QTimer::timeout, this, &SetupPanel::estimate);
  for (Form* form : std::initializer_list<Form*>{form_, columns_, advanced_}) {
    connect(form, &Form::edited, this, [this] {
      is_untouched_ = stays_offline_ = false;
      changes_.clear();
      estimate_timer_.start();
      Q_EMIT edited();
    });
  }
  connect(recipes_, &RecipeList::edited, form_, &Form::edited);
  set_experiment({});
  is_untouched_ = true;
  // The CPU's default would leave a GPU idle, and show no difference in speed.
  connect(device_, &DeviceBox::found_gpu, this, [this] {
    if (is_untouched_) set_experiment({{.resolution = 64, .batch = 512}});
  });
}

void SetupPanel::connect_estimates() {
  connect(cancel_, &QPushButton::clicked, this, [this] {
    query_.cancel();
    Q_EMIT described(std::nullopt, {});
    show_estimate({"Reading the data was cancelled. Choose it again to continue.", true});
  });
  connect(&query_, &QueryRunner::progressed, this, [this](const QString& stage) {
    if (!undescribed_) return;
    const QString text = device_->machine().is_remote() ? stage.left(1).toUpper() + stage.mid(1)
                                                        : "Reading the data: " + stage;
    show_estimate({text.toStdString() + "…"});
    cancel_->show();
  });
  connect(&query_, &QueryRunner::answered, this, [this](const Answer& answer) {
    take_description(answer.data);
    if (answer.estimate) show_estimate(*answer.estimate);
  });
  connect(&query_, &QueryRunner::failed, this, [this](const QString& reason) {
    take_description(std::nullopt);
    show_estimate({reason.toStdString(), true});
  });
}

void SetupPanel::take_description(const std::optional<DataDescription>& found) {
  const std::optional<Settings> settings = std::exchange(undescribed_, std::nullopt);
  if (!settings) return;
  reads_afresh_ = false;
  lacks_labels_ = found && found->lacks_labels;
  training_examples_ = found ? found->train_examples : Settings::max_batch;
  Q_EMIT described(found, *settings);
  Q_EMIT settled();
}

void SetupPanel::add_main_rows() {
  model_ = new ModelBox;
  form_->add_row(
      {"model", "&Model",
       "What is trained. Every precision starts from the same weights. For your own PyTorch model, "
       "drop the .pt2 file of torch.export.save on the window."},
      model_);
  connect(model_, &ModelBox::chosen, this, [this] {
    follow_model();
    const ModelEntry& entry = model_->entry();
    if (entry.fixed_batch > 0) batch_->setValue(static_cast<int>(entry.fixed_batch));
    const QSignalBlocker quiet(discriminator_);
    discriminator_->setText(to_qt(discriminator_of(entry)));
    Q_EMIT form_->edited();
  });
  connect(discriminator_, &QLineEdit::textChanged, this, &SetupPanel::follow_discriminator);

  data_ = new DataBox;
  form_->add_row({"data", "&Data",
                  "Fashion-MNIST is 70,000 grey photographs of clothes, by Zalando Research. "
                  "Shapes are drawn in colour at any resolution. "
                  "Your own folder of images, CSV table, text or .safetensors file can be dropped "
                  "on the window too."},
                 data_);
  connect(data_, &DataBox::chosen, this, &SetupPanel::follow_new_data);

  resolution_ =
      qobject_cast<QSpinBox*>(form_->add_setting(setting_named("resolution"), "Resolutio&n"));
  resolution_->setMinimum(1);
  resolution_->setSuffix(" px");
  batch_ = qobject_cast<QSpinBox*>(form_->add_setting(setting_named("batch"), "&Batch"));
  add_length_row();
  seeds_ = new QSpinBox;
  seeds_->setRange(1, Experiment::max_seeds);
  form_->add_row({"seeds", "Seeds",
                  "Repeats each run from other initial weights. Their spread shows how much of a "
                  "difference is chance."},
                 seeds_);
  connect(seeds_, &QSpinBox::valueChanged, form_, &Form::edited);
  device_ = new DeviceBox;
  form_->add_row({"device", "Device",
                  "Where the runs train, on this computer or on a machine that your ssh reaches. A "
                  "format that the device lacks is emulated, with real rounding and memory."},
                 device_);
  connect(device_, &DeviceBox::chosen, this, [this] {
    data_->set_host(to_qt(device_->machine().host));
    Q_EMIT form_->edited();
  });
}

void SetupPanel::add_column_rows() {
  labels_ = qobject_cast<QLineEdit*>(columns_->add_setting(setting_named("labels")));
  columns_->add_setting(setting_named("target"));
  columns_->add_setting(setting_named("task"));
}

void SetupPanel::add_length_row() {
  length_ = new QSpinBox;
  length_->setObjectName("length");
  length_->setRange(1, Settings::max_steps);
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
  Experiment experiment{{}, recipes_->ticked(), recipes_->custom(), changes_, seeds_->value()};
  Settings& settings = experiment.settings;
  model_->store(settings);
  form_->store(settings);
  advanced_->store(settings);
  device_->store(settings);
  settings.data = exact_path(data_->name(), given_data_);
  if (!columns_->isHidden()) columns_->store(settings);
  (length_unit_->currentIndex() == 0 ? settings.steps : settings.epochs) = length_->value();
  return experiment;
}

void SetupPanel::set_experiment(const Experiment& experiment) {
  const Settings& settings = experiment.settings;
  // A control would quietly move a value that is out of its range.
  for (const Setting& setting : all_settings()) setting.check(settings);
  given_data_ = settings.data;
  model_->load(settings);
  form_->load(settings);
  {
    const QSignalBlocker quiet(discriminator_);
    advanced_->load(settings);
  }
  device_->load(settings);
  follow_model();
  if (!settings.data.empty()) data_->select(to_qt(settings.data));
  columns_for_ = data_->name();
  columns_->load(settings);
  follow_data();
  // As given, even if it does not suit the model: the estimate then says why.
  const Index resolution = settings.resolution > 0 ? settings.resolution : Settings{}.resolution;
  if (!model_->entry().is_imported()) resolution_->setValue(static_cast<int>(resolution));
  const Index steps = settings.steps > 0 ? settings.steps : Settings::default_steps;
  // A folder may hold more seeds than one experiment can.
  seeds_->setValue(static_cast<int>(std::min(experiment.seeds, Experiment::max_seeds)));
  length_unit_->setCurrentIndex(settings.epochs > 0 ? 1 : 0);
  length_->setValue(static_cast<int>(settings.epochs > 0 ? settings.epochs : steps));
  for (const Recipe& recipe : experiment.recipes) recipes_->add(recipe);
  recipes_->tick_only(experiment.precisions);
  Q_EMIT form_->edited();
  changes_ = experiment.changes;
}

std::filesystem::path SetupPanel::folder() const {
  return exact_path(advanced_->folder(), given_folder_);
}

void SetupPanel::set_folder(const std::filesystem::path& folder) {
  given_folder_ = folder.string();
  advanced_->set_folder(to_qt(given_folder_));
}

bool SetupPanel::is_unfolded() const {
  return !advanced_->isHidden();
}

void SetupPanel::set_unfolded(bool unfolded) {
  advanced_->setVisible(unfolded);
  unfold_->setArrowType(unfolded ? Qt::DownArrow : Qt::RightArrow);
}

Earlier SetupPanel::earlier() const {
  return keep_->isChecked() ? Earlier::Keep : Earlier::Replace;
}

void SetupPanel::set_earlier(Earlier earlier) {
  keep_->setChecked(earlier == Earlier::Keep);
}

void SetupPanel::follow_model() {
  const ModelEntry& entry = model_->entry();
  data_->offer(entry);
  follow_data();
  if (entry.is_imported() && entry.takes == Takes::Images) {
    resolution_->setValue(static_cast<int>(entry.input[2]));
  } else if (entry.is_gan) {
    resolution_->setValue(
        static_cast<int>(std::bit_ceil<unsigned>(std::max(16, resolution_->value()))));
  }
}

void SetupPanel::follow_discriminator() {
  try {
    model_->use_file(std::string(model_->entry().name),
                     with_home(discriminator_->text().trimmed()).toStdString());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the estimate will report it
  }
}

DataKind SetupPanel::data_kind() const {
  return data_->kind_of(exact_path(data_->name(), given_data_));
}

void SetupPanel::follow_data() {
  const DataKind kind = data_kind();
  const bool has_pixels = kind == DataKind::Images;
  advanced_->suit(model_->entry(), kind);
  form_->enable(resolution_, has_pixels && !model_->entry().is_imported());
  columns_->setVisible(data_->is_users() && (has_pixels || kind == DataKind::Table));
  columns_->enable(labels_, has_pixels);
}

void SetupPanel::follow_new_data() {
  if (std::exchange(columns_for_, data_->name()) != data_->name()) columns_->load({});
  follow_data();
  reads_afresh_ = true;
  Q_EMIT form_->edited();
}

void SetupPanel::use_paths(const QStringList& paths) {
  QStringList models;
  QStringList others;
  for (const QString& path : paths)
    (QFileInfo(path).isFile() && pt2::is_named_as_model(path.toStdString()) ? models : others)
        .push_back(path);
  if (!models.empty()) use_models(models);
  use_data(others);
}

void SetupPanel::use_models(const QStringList& paths) {
  std::vector<ModelEntry> entries;
  for (const QString& path : paths) entries.push_back(find_model(path.toStdString()));
  if (entries.size() > 2)
    throw InputError("Drop one model at a time, or a GAN's generator and discriminator together.");
  // Of a GAN's two, the generator has the smaller input.
  std::ranges::sort(entries, {}, [](const ModelEntry& entry) { return count_of(entry.input); });
  model_->use_file(entries.front().name, entries.size() == 2 ? entries.back().name : "");
}

void SetupPanel::use_data(QStringList paths) {
  std::stable_partition(paths.begin(), paths.end(),
                        [](const QString& path) { return !QFileInfo(path).isFile(); });
  for (const QString& path : paths) {
    const DataKind kind = data_->kind_of(path.toStdString());
    // A file that comes with a folder, or lies in or beside the chosen one, holds its labels.
    const QString beside = QFileInfo(data_->name()).path() + "/";
    const bool is_near =
        QFileInfo(path).path() + "/" == beside || path.startsWith(data_->name() + "/");
    if (kind == DataKind::Table && data_->is_users() && data_kind() == DataKind::Images &&
        (paths.size() > 1 || (is_near && lacks_labels_))) {
      labels_->setText(path);
      continue;
    }
    if (!data_->is_offered(kind) && !model_->entry().is_imported())
      model_->load({.model = kind == DataKind::Images ? "cnn" : "mlp"});
    data_->select(path);
    follow_new_data();
  }
}

void SetupPanel::set_batch(Index batch) {
  batch_->setValue(static_cast<int>(std::min(batch, training_examples_)));
}

GpuBox& SetupPanel::gpu() {
  return advanced_->gpu();
}

void SetupPanel::estimate() {
  if (const Machine& machine = device_->machine(); stays_offline_ && machine.is_remote()) {
    query_.cancel();
    show_estimate({"New runs train on " + machine.host +
                   ". It is asked about their memory once you change a setting."});
    return;
  }
  device_->look_for_devices();
  try {
    const JobRequest request{
        .kind = JobKind::Estimate, .experiment = experiment(), .reads_afresh = reads_afresh_};
    undescribed_ = request.experiment.settings;
    query_.ask(request);
  } catch (const std::exception& error) {
    query_.cancel();
    show_estimate({error.what(), true});
    Q_EMIT settled();
  }
}

void SetupPanel::show_estimate(const MemoryEstimate& estimate) {
  estimate_->setText(to_qt(estimate.text));
  show_as_error(*estimate_, estimate.is_refusal);
  cancel_->hide();
  fitting_batch_ = estimate.fitting_batch;
  use_fitting_->setText(QString("Use a batch of %1").arg(fitting_batch_));
  use_fitting_->setVisible(fitting_batch_ > 0);
}

}  // namespace mantissa::ui
