#include "ui/widgets/advanced_form.hpp"

#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QSpinBox>

#include "core/base/text.hpp"
#include "core/data/loader/pipeline.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

constexpr Index int_end = Index{std::numeric_limits<int>::max()} + 1;

}  // namespace

AdvancedForm::AdvancedForm(QWidget* parent) : Form(parent) {
  width_ =
      add_integer({"width", "Width",
                   "Channels or units of the first layer. Wider layers do more arithmetic for each "
                   "byte moved, which is where 16-bit formats gain most on a GPU."},
                  &Settings::width, {0, Settings::max_width + 1}, "default");
  depth_ = add_integer({"depth", "Depth",
                        "The MLP's hidden layers. Gradients shrink on the way back through many, "
                        "until FP16 flushes them to zero."},
                       &Settings::depth, {0, Settings::max_depth + 1}, "default");
  add_path(
      {"weights", "Weights", "A safetensors file to start from, with PyTorch's names and layouts."},
      "random", &Settings::weights, [this] {
        return QFileDialog::getOpenFileName(this, "Initial weights", {}, "Weights (*.safetensors)");
      });
  add_input_rows();
  add_optimizer_rows();
  add_data_rows();
  add_resource_rows();
}

void AdvancedForm::add_input_rows() {
  auto* pipeline = new QComboBox;
  pipeline->addItem("Automatic", to_qt(Settings::automatic));
  for (const std::string_view name : std::span(pipeline_names).first<4>())
    pipeline->addItem(to_qt(name), to_qt(name));
  pipeline->addItem("serial and cache-ram", "serial,cache-ram");
  pipeline->addItem("All four", "serial,prefetch,cache-disk,cache-ram");
  add_row({"pipeline", "Pipeline",
           "How batches are prepared: between steps, ahead by worker threads, or once into a "
           "cache. With several, each precision runs in each, "
           "which tells the gain of the cache from that of the precision."},
          pipeline);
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
  add_path({"cache_dir", "Cache in",
            "The folder of cache-disk. Its older caches are deleted to keep within the limit."},
           "~/.cache/mantissa", &Settings::cache_folder,
           [this] { return QFileDialog::getExistingDirectory(this, "Cache in"); });
  add_size({"cache_limit", "Cache limit",
            "The most that the cache's folder takes (10 GiB by default), or each run's cache in "
            "RAM. What does not fit goes uncached."},
           "default", &Settings::cache_limit);
}

void AdvancedForm::add_optimizer_rows() {
  QComboBox* optimizer = add_choice(
      {"optimizer", "Optimizer",
       "Adam keeps two values for every weight; SGD keeps none, or one with momentum."},
      {"Adam", "SGD"},
      [](const Settings& settings) { return static_cast<int>(settings.optimizer); },
      [](Settings& settings, int index) {
        settings.optimizer = static_cast<OptimizerKind>(index);
      });
  add_number({"lr", "Learning rate",
              "The size of an update. Small updates are rounded away when the "
              "weights have 16 bits and no master copy. The default is 0.001, or "
              "0.0002 for a GAN with Adam."},
             "default", &Settings::learning_rate);
  QLineEdit* momentum = add_number(
      {"momentum", "Momentum", "How much of its last direction SGD keeps; 0.9 is usual."}, "0",
      &Settings::momentum);
  QLineEdit* epsilon = add_number({"adam_eps", "Adam epsilon",
                                   "Keeps Adam from dividing by zero. The default is itself zero "
                                   "in FP16; 1e-3 lets pure FP16 train."},
                                  "1e-8", &Settings::adam_epsilon);
  add_number({"weight_decay", "Weight decay", "An L2 penalty, added to each gradient."}, "0",
             &Settings::weight_decay);
  add_text(
      {"loss_scale", "Loss scale",
       "Multiplies the loss, to lift small gradients into FP16's range. Type dynamic, none, a "
       "number or dynamic:INITIAL:INTERVAL; it then applies to every chosen precision."},
      "each recipe's own",
      [](const Settings& settings) {
        return settings.loss_scale ? to_text(*settings.loss_scale) : "";
      },
      [](Settings& settings, const std::string& text) {
        settings.loss_scale = parse_loss_scale(text);
      });
  add_choice(
      {"rounding", "Rounding",
       "How a narrow weight is rounded after its update. By chance, a small update still counts on "
       "average."},
      {"Each recipe's own", "To nearest", "Stochastic"},
      [](const Settings& settings) {
        return settings.rounding ? 1 + static_cast<int>(*settings.rounding) : 0;
      },
      [](Settings& settings, int index) {
        if (index > 0) settings.rounding = static_cast<Rounding>(index - 1);
      });

  const auto follow_optimizer = [=, this] {
    const bool adam = optimizer->currentIndex() == static_cast<int>(OptimizerKind::Adam);
    enable(momentum, !adam);
    enable(epsilon, adam);
  };
  connect(optimizer, &QComboBox::currentIndexChanged, this, follow_optimizer);
  follow_optimizer();
}

void AdvancedForm::add_data_rows() {
  add_integer({"seed", "Seed",
               "Sets the initial weights, the order of the data and a GAN's noise. Try another to "
               "see how much of a difference is chance."},
              &Settings::seed, {0, int_end});
  add_choice(
      {"shuffle", "Order", "Every run of a comparison sees the same batches either way."},
      {"Shuffled", "As stored"}, [](const Settings& settings) { return settings.shuffle ? 0 : 1; },
      [](Settings& settings, int index) { settings.shuffle = index == 0; });
  pixel_range_ = add_choice(
      {"pixel_range", "Pixels", "The range that a pixel's byte is mapped to."},
      {"−1 to 1", "0 to 1"},
      [](const Settings& settings) { return static_cast<int>(settings.pixel_range); },
      [](Settings& settings, int index) { settings.pixel_range = static_cast<PixelRange>(index); });
  add_integer(
      {"eval_images", "Test images",
       "How much of the test split is evaluated after the last step. For a GAN, all means 2000."},
      &Settings::eval_images, {Settings::all_images, int_end}, "all");
  add_integer({"validation", "Validation",
               "So many training examples are held out, and stand in for the test split."},
              &Settings::validation, {0, int_end}, "none");
}

void AdvancedForm::add_resource_rows() {
  add_integer({"probes", "Probes",
               "Every so many steps, a probe looks inside each run; 0 is never. Automatic ones "
               "take under a tenth of the time."},
              &Settings::probe_every, {Settings::probe_as_time_allows, Settings::max_steps + 1},
              "automatic");
  gpu_ = new GpuBox({"No GPU"});
  add_row({"gpu", "Estimate for",
           "Where speed is only emulated, the Speed chart, findings and auto-tune go by the "
           "estimate for this GPU."},
          gpu_);
  bind(
      gpu_, [this](const Settings& settings) { gpu_->set_name(settings.gpu); },
      [this](Settings& settings) { settings.gpu = gpu_->name(); });
  connect(gpu_, &GpuBox::chosen, this, &Form::edited);
  add_integer({"threads", "Threads", "The cores that a run trains on. Runs take turns on them."},
              &Settings::threads, {0, Settings::max_threads + 1}, "all cores");
  add_size({"memory_limit", "Memory limit",
            "Refuses a run that needs more than this, such as 512MiB or 11GB, and names a batch "
            "that fits."},
           "none", &Settings::memory_limit);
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

void AdvancedForm::suit(const ModelEntry& model, bool is_table) {
  enable(width_, model.default_width > 0);
  enable(depth_, model.default_depth > 0);
  enable(pixel_range_, !is_table);
}

QString AdvancedForm::folder() const {
  return with_home(folder_->text().trimmed());
}

void AdvancedForm::set_folder(const QString& folder) {
  folder_->setText(folder);
}

}  // namespace mantissa::ui
