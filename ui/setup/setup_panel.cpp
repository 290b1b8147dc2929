#include "ui/setup/setup_panel.hpp"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>

#include <bit>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/models/catalogue.hpp"
#include "core/models/pt2/archive.hpp"
#include "core/runs/resolve.hpp"
#include "ui/controls/gpu_box.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/setup/data_box.hpp"
#include "ui/setup/device_box.hpp"
#include "ui/setup/model_box.hpp"
#include "ui/setup/recipe_list.hpp"
#include "ui/setup/setup_group.hpp"

namespace mantissa::ui {
namespace {

constexpr double setup_ems = 24.5;

/// A control cannot hold a path that is not UTF-8, so while it shows `given`, it stands for that.
std::string exact_path(const QString& shown, const std::string& given) {
  return shown == to_qt(given) ? given : shown.toStdString();
}

}  // namespace

SetupPanel::SetupPanel()
    : columns_(new Form),
      recipes_(new RecipeList([this] { return model_of(experiment().settings); })),
      keep_(new QCheckBox("Keep earlier runs on the charts")),
      estimate_(muted_label("estimate", Type::Small)),
      use_fitting_(make_button("use_fitting", "",
                               "The largest batch at which every chosen precision fits.")),
      cancel_(make_button("cancel_reading", "Cancel", "Stop reading the data.")) {
  auto* content = new QWidget;
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(0, 0, usual_gap, 0);
  column->setSpacing(tight_gap);
  for (const char* title : {"Model", "Data", "Optimizer", "Precisions", "Device"}) {
    SetupGroup* added =
        groups_.emplace_back(new SetupGroup(static_cast<Setting::Section>(groups_.size()), title));
    column->addWidget(added);
    forms_.insert(forms_.end(), {&added->main(), &added->more()});
  }
  column->addStretch();
  forms_.push_back(columns_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(wide_gap, tight_gap, tight_gap, usual_gap);
  layout->setSpacing(tight_gap);
  layout->addWidget(scrolling(content), 1);
  for (QWidget* part : std::initializer_list<QWidget*>{keep_, estimate_, use_fitting_, cancel_})
    layout->addWidget(part);
  setFixedWidth(em(setup_ems));

  add_model_rows();
  add_data_rows();
  add_optimizer_rows();
  group(Setting::Section::Precisions).main().hide();
  group(Setting::Section::Precisions).add_widget(recipes_);
  add_device_rows();
  keep_->setObjectName("keep");
  keep_->setToolTip(as_tooltip(
      "New runs join those on the charts, and the settings that differ are named. Otherwise they "
      "replace them; the earlier ones stay in their folder."));
  use_fitting_->hide();
  cancel_->hide();
  connect_estimates();
  connect(use_fitting_, &QPushButton::clicked, this, [this] { set_batch(fitting_batch_); });

  estimate_timer_.setSingleShot(true);
  estimate_timer_.setInterval(150);
  connect(&estimate_timer_, &QTimer::timeout, this, &SetupPanel::estimate);
  for (Form* form : forms_) connect(form, &Form::edited, this, &SetupPanel::take_edit);
  connect(recipes_, &RecipeList::edited, this, &SetupPanel::take_edit);
  set_experiment({});
  is_untouched_ = true;
  // The CPU's default would leave a GPU idle, and show no difference in speed.
  connect(device_, &DeviceBox::found_gpu, this, [this] {
    if (is_untouched_) set_experiment({{.resolution = 64, .batch = 512}});
  });
}

void SetupPanel::changeEvent(QEvent* event) {
  if (event->type() == QEvent::FontChange) setFixedWidth(em(setup_ems));
  Card::changeEvent(event);
}

SetupGroup& SetupPanel::group(Setting::Section section) const {
  return *groups_.at(static_cast<std::size_t>(section));
}

void SetupPanel::offer(std::string_view key, bool is_offered) const {
  Form::offer(findChild<QWidget*>(to_qt(key)), is_offered);
}

void SetupPanel::take_edit() {
  is_untouched_ = stays_offline_ = false;
  changes_.clear();
  estimate_timer_.start();
  Q_EMIT edited();
}

void SetupPanel::connect_estimates() {
  connect(cancel_, &QPushButton::clicked, this, [this] {
    query_.cancel();
    Q_EMIT described(std::nullopt, {});
    show_estimate({"Reading the data was cancelled. Choose it again to continue.", true});
  });
  connect(&query_, &QueryRunner::progressed, this, [this](const QString& stage) {
    if (!undescribed_) return;
    const QString text =
        device_->machine().is_remote() ? capitalised(stage) : "Reading the data: " + stage;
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

void SetupPanel::add_model_rows() {
  Form& form = group(Setting::Section::Model).main();
  discriminator_ = findChild<QLineEdit*>("discriminator");
  model_ = new ModelBox;
  form.add_row(
      {"model", "Model",
       "What is trained. Every precision starts from the same weights. For your own PyTorch model, "
       "drop the .pt2 file of torch.export.save on the window."},
      model_);
  connect(model_, &ModelBox::chosen, this, [this] {
    follow_model();
    const ModelEntry& entry = model_->entry();
    if (entry.fixed_batch > 0) batch_->setValue(static_cast<int>(entry.fixed_batch));
    const QSignalBlocker quiet(discriminator_);
    discriminator_->setText(to_qt(discriminator_of(entry)));
    take_edit();
  });
  connect(discriminator_, &QLineEdit::textChanged, this, &SetupPanel::follow_discriminator);

  form.add_setting(setting_named("weights"));
}

void SetupPanel::add_data_rows() {
  Form& form = group(Setting::Section::Data).main();
  data_ = new DataBox;
  form.add_row({"data", "Data",
                "Fashion-MNIST is 70,000 grey photographs of clothes, by Zalando Research. "
                "Shapes are drawn in colour at any resolution. "
                "Your own folder of images, CSV table, text or .safetensors file can be dropped "
                "on the window too."},
               data_);
  connect(data_, &DataBox::chosen, this, &SetupPanel::follow_new_data);

  resolution_ = qobject_cast<QSpinBox*>(form.add_setting(setting_named("resolution")));
  resolution_->setMinimum(1);
  resolution_->setSuffix(" px");
  labels_ = qobject_cast<QLineEdit*>(columns_->add_setting(setting_named("labels")));
  columns_->add_setting(setting_named("target"));
  columns_->add_setting(setting_named("task"));
  group(Setting::Section::Data).add_widget(columns_);
}

void SetupPanel::add_optimizer_rows() {
  Form& form = group(Setting::Section::Optimizer).main();
  auto* optimizer = qobject_cast<QComboBox*>(form.add_setting(setting_named("optimizer")));
  const auto follow_optimizer = [=, this] {
    for (const Setting& setting : all_settings()) {
      if (setting.optimizer)
        offer(setting.key, setting.suits(static_cast<OptimizerKind>(optimizer->currentIndex())));
    }
  };
  connect(optimizer, &QComboBox::currentIndexChanged, this, follow_optimizer);
  follow_optimizer();
  form.add_setting(setting_named("lr"));
  batch_ = qobject_cast<QSpinBox*>(form.add_setting(setting_named("batch")));
  add_length_row(form);
  seeds_ = new QSpinBox;
  seeds_->setRange(1, Experiment::max_seeds);
  form.add_row({"seeds", "Seeds",
                "Repeats each run from other initial weights. Their spread shows how much of a "
                "difference is chance."},
               seeds_);
  connect(seeds_, &QSpinBox::valueChanged, this, &SetupPanel::take_edit);
}

void SetupPanel::add_device_rows() {
  SetupGroup& own = group(Setting::Section::Device);
  device_ = new DeviceBox;
  own.main().add_row(
      {"device", "Device",
       "Where the runs train, on this computer or on a machine that your ssh reaches. A "
       "format that the device lacks is emulated, with real rounding and memory."},
      device_);
  connect(device_, &DeviceBox::chosen, this, [this] {
    data_->set_host(to_qt(device_->machine().host));
    take_edit();
  });
  folder_ = new QLineEdit;
  folder_->setPlaceholderText("a dated folder");
  own.more().add_row(
      {"folder", "Save in",
       "Each run gets a folder of its own inside this one. By default they go to a dated "
       "folder in " +
           to_qt(Session::default_parent_folder().string())},
      folder_);
  own.more().add_browse_action(
      folder_, [this] { return QFileDialog::getExistingDirectory(this, "Save runs in"); });
}

void SetupPanel::add_length_row(Form& form) {
  length_ = new QSpinBox;
  length_->setObjectName("length");
  length_->setAccessibleName("Length");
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
  form.add_row(
      {"length_row", "Length",
       "How long each run trains. A step takes one batch; an epoch takes all the data once."},
      both);
  connect(length_, &QSpinBox::valueChanged, this, &SetupPanel::take_edit);
  connect(length_unit_, &QComboBox::activated, this,
          [this](int unit) { length_->setValue(unit == 0 ? Settings::default_steps : 1); });
}

Experiment SetupPanel::experiment() const {
  Experiment experiment{{}, recipes_->ticked(), recipes_->custom(), changes_, seeds_->value()};
  Settings& settings = experiment.settings;
  model_->store(settings);
  for (const Form* form : forms_) {
    if (form != columns_ || !columns_->isHidden()) form->store(settings);
  }
  device_->store(settings);
  settings.data = exact_path(data_->name(), given_data_);

  (length_unit_->currentIndex() == 0 ? settings.steps : settings.epochs) = length_->value();
  return experiment;
}

void SetupPanel::set_experiment(const Experiment& experiment) {
  const Settings& settings = experiment.settings;
  // A control would quietly move a value that is out of its range.
  for (const Setting& setting : all_settings()) setting.check(settings);
  given_data_ = settings.data;
  model_->load(settings);
  {
    const QSignalBlocker quiet(discriminator_);
    for (const Form* form : forms_) form->load(settings);
  }
  device_->load(settings);
  follow_model();
  if (!settings.data.empty()) data_->select(to_qt(settings.data));
  columns_for_ = data_->name();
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
  take_edit();
  changes_ = experiment.changes;
}

std::filesystem::path SetupPanel::folder() const {
  return exact_path(with_home(folder_->text().trimmed()), given_folder_);
}

void SetupPanel::set_folder(const std::filesystem::path& folder) {
  given_folder_ = folder.string();
  folder_->setText(to_qt(given_folder_));
}

Settings SetupPanel::subject() const {
  return {.model = model_->entry().name, .data = data_->name().toStdString()};
}

Index SetupPanel::seeds() const {
  return seeds_->value();
}

QStringList SetupPanel::summary() const {
  QStringList parts;
  if (resolution_->isEnabled()) parts << resolution_->text();
  parts << "batch " + batch_->text()
        << to_qt(counted(length_->value(), length_unit_->currentIndex() == 0 ? "step" : "epoch"));
  if (seeds_->value() > 1) parts << seeds_->text() + " seeds";
  return parts << findChild<QComboBox*>("optimizer")->currentText() << device_->short_name();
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
  const ModelEntry& entry = model_->entry();
  offer("discriminator", entry.is_imported());
  offer("width", entry.default_width > 0);
  offer("depth", entry.default_depth > 0);
  offer("heads", entry.has_heads);
  offer("context", entry.default_context > 0);
  offer("patch", entry.default_patch > 0);
  offer("attention", entry.has_heads || !is_built_in_model(entry.name));
  offer("loss", !entry.is_gan);
  offer("pixel_range", has_pixels);
  offer("augment", has_pixels || kind == DataKind::Tensors);
  offer("normalize", has_pixels || kind == DataKind::Table);
  offer("ignore", kind == DataKind::Table);
  offer("resolution", has_pixels && !entry.is_imported());
  findChild<QLineEdit*>("weights")->setPlaceholderText(entry.is_imported() ? "those of the file"
                                                                           : "not pretrained");
  columns_->setVisible(data_->is_users() && (has_pixels || kind == DataKind::Table));
  offer("labels", has_pixels);
}

void SetupPanel::follow_new_data() {
  if (std::exchange(columns_for_, data_->name()) != data_->name()) columns_->load({});
  follow_data();
  reads_afresh_ = true;
  take_edit();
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
  return *findChild<GpuBox*>("gpu");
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
    for (SetupGroup* each : groups_) each->count_changes(request.experiment.settings);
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
