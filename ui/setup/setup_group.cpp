#include "ui/setup/setup_group.hpp"

#include <QComboBox>
#include <QLabel>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/data/loader/pipeline.hpp"
#include "ui/controls/gpu_box.hpp"
#include "ui/controls/icons.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

SetupGroup::SetupGroup(Setting::Section section, const QString& title)
    : section_(section),
      main_(new Form),
      more_(new Form),
      unfold_(icon_button("more_" + title.toLower(), "down", "More settings: " + title)),
      column_(new QVBoxLayout(this)) {
  for (const Setting& setting : all_settings()) {
    if (setting.section != section || !setting.is_advanced) continue;
    if (setting.key == "pipeline") {
      add_pipeline_row(setting);
    } else if (setting.key == "gpu") {
      add_gpu_row(setting);
    } else {
      more_->add_setting(setting);
    }
  }
  unfold_->setText("More");
  unfold_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  set_type(*unfold_, Type::Small);
  connect(unfold_, &QToolButton::clicked, this, [this] { set_unfolded(!is_unfolded()); });
  auto* heading = new QHBoxLayout;
  heading->addWidget(styled_label("", Type::Strong, title), 1);
  heading->addWidget(unfold_);
  column_->setContentsMargins({});
  column_->setSpacing(tight_gap);
  column_->addLayout(heading);
  column_->addWidget(main_);
  column_->addWidget(more_);
  set_unfolded(false);
}

void SetupGroup::add_widget(QWidget* widget) {
  column_->insertWidget(column_->count() - 1, widget);
}

bool SetupGroup::is_unfolded() const {
  return !more_->isHidden();
}

void SetupGroup::set_unfolded(bool unfolded) {
  more_->setVisible(unfolded);
  unfold_->setIcon(line_icon(unfolded ? "up" : "down"));
}

void SetupGroup::count_changes(const Settings& settings) {
  const auto count = std::ranges::count_if(all_settings(), [&](const Setting& setting) {
    return setting.section == section_ && setting.is_advanced && !setting.has_default(settings);
  });
  unfold_->setText(count == 0 ? "More" : QString("More (%1 set)").arg(count));
}

void SetupGroup::add_pipeline_row(const Setting& setting) {
  auto* pipeline = new QComboBox;
  pipeline->addItem("Automatic", to_qt(Settings::automatic));
  for (const std::string_view name : std::span(pipeline_names).first<4>())
    pipeline->addItem(to_qt(name), to_qt(name));
  pipeline->addItem("serial and cache-ram", "serial,cache-ram");
  pipeline->addItem("All four", "serial,prefetch,cache-disk,cache-ram");
  more_->add_row(Form::row_for(setting), pipeline);
  more_->bind(
      pipeline,
      [=](const Settings& settings) {
        const QString names = to_qt(settings.pipeline);
        if (pipeline->findData(names) < 0) pipeline->addItem(names, names);
        pipeline->setCurrentIndex(pipeline->findData(names));
      },
      [=](Settings& settings) {
        settings.pipeline = pipeline->currentData().toString().toStdString();
      });
  connect(pipeline, &QComboBox::currentIndexChanged, more_, &Form::edited);
}

void SetupGroup::add_gpu_row(const Setting& setting) {
  auto* gpu = new GpuBox({"No GPU"});
  more_->add_row(Form::row_for(setting), gpu);
  more_->bind(
      gpu, [=](const Settings& settings) { gpu->set_name(settings.gpu); },
      [=](Settings& settings) { settings.gpu = gpu->name(); });
  connect(gpu, &GpuBox::chosen, more_, &Form::edited);
}

}  // namespace mantissa::ui
