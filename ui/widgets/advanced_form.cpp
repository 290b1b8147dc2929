#include "ui/widgets/advanced_form.hpp"

#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>

#include "core/base/text.hpp"
#include "core/data/loader/pipeline.hpp"
#include "core/models/catalogue.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

AdvancedForm::AdvancedForm(QWidget* parent) : Form(parent) {
  for (const Setting& setting : all_settings()) {
    if (setting.key == "pipeline") {
      add_pipeline_row(setting);
    } else if (setting.key == "gpu") {
      add_gpu_row(setting);
    } else if (setting.is_advanced) {
      add_setting(setting);
    }
  }
  add_folder_row();
  auto* optimizer = findChild<QComboBox*>("optimizer");
  const auto follow_optimizer = [=, this] {
    for (const Setting& setting : all_settings()) {
      if (!setting.optimizer) continue;
      enable(findChild<QWidget*>(to_qt(setting.key)),
             setting.suits(static_cast<OptimizerKind>(optimizer->currentIndex())));
    }
  };
  connect(optimizer, &QComboBox::currentIndexChanged, this, follow_optimizer);
  follow_optimizer();
}

void AdvancedForm::add_pipeline_row(const Setting& setting) {
  auto* pipeline = new QComboBox;
  pipeline->addItem("Automatic", to_qt(Settings::automatic));
  for (const std::string_view name : std::span(pipeline_names).first<4>())
    pipeline->addItem(to_qt(name), to_qt(name));
  pipeline->addItem("serial and cache-ram", "serial,cache-ram");
  pipeline->addItem("All four", "serial,prefetch,cache-disk,cache-ram");
  add_row(row_for(setting), pipeline);
  bind(
      pipeline,
      [=](const Settings& settings) {
        const QString names = to_qt(settings.pipeline);
        if (pipeline->findData(names) < 0) pipeline->addItem(names, names);
        pipeline->setCurrentIndex(pipeline->findData(names));
      },
      [=](Settings& settings) {
        settings.pipeline = pipeline->currentData().toString().toStdString();
      });
  connect(pipeline, &QComboBox::currentIndexChanged, this, &Form::edited);
}

void AdvancedForm::add_gpu_row(const Setting& setting) {
  gpu_ = new GpuBox({"No GPU"});
  add_row(row_for(setting), gpu_);
  bind(
      gpu_, [this](const Settings& settings) { gpu_->set_name(settings.gpu); },
      [this](Settings& settings) { settings.gpu = gpu_->name(); });
  connect(gpu_, &GpuBox::chosen, this, &Form::edited);
}

void AdvancedForm::add_folder_row() {
  folder_ = new QLineEdit;
  folder_->setPlaceholderText("a dated folder");
  add_row({"folder", "Save in",
           "Each run gets a folder of its own inside this one. By default they go to a dated "
           "folder in " +
               to_qt(Session::default_parent_folder().string())},
          folder_);
  add_browse_action(folder_,
                    [this] { return QFileDialog::getExistingDirectory(this, "Save runs in"); });
}

void AdvancedForm::suit(const ModelEntry& model, DataKind kind) {
  const auto allow = [this](const char* key, bool allowed) {
    enable(findChild<QWidget*>(key), allowed);
  };
  allow("discriminator", model.is_imported());
  allow("width", model.default_width > 0);
  allow("depth", model.default_depth > 0);
  allow("heads", model.has_heads);
  allow("context", model.default_context > 0);
  allow("patch", model.default_patch > 0);
  allow("attention", model.has_heads || !is_built_in_model(model.name));
  allow("loss", !model.is_gan);
  allow("pixel_range", kind == DataKind::Images);
  allow("augment", kind == DataKind::Images || kind == DataKind::Tensors);
  allow("normalize", kind == DataKind::Images || kind == DataKind::Table);
  allow("ignore", kind == DataKind::Table);
}

QString AdvancedForm::folder() const {
  return with_home(folder_->text().trimmed());
}

void AdvancedForm::set_folder(const QString& folder) {
  folder_->setText(folder);
}

}  // namespace mantissa::ui
