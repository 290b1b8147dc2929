#include "ui/setup/recipe_dialog.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QGroupBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compile/state_layout.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/setup/operand_grid.hpp"

namespace mantissa::ui {
namespace {

void add_row(QFormLayout& form, const QString& label, const QString& name, QWidget* control,
             const QString& tooltip) {
  control->setObjectName(name);
  control->setToolTip(as_tooltip(tooltip));
  form.addRow(label, control);
}

}  // namespace

RecipeDialog::RecipeDialog(const Recipe& recipe, Model model, QStringList taken, QWidget* parent)
    : QDialog(parent),
      model_(std::move(model)),
      taken_(std::move(taken)),
      name_(new QLineEdit(to_qt(recipe.name))),
      title_(new QLineEdit(to_qt(recipe.title))),
      master_(new QCheckBox("FP32 &master copy")),
      rounding_(new QComboBox),
      operands_(new OperandGrid),
      scale_mode_(new QComboBox),
      initial_scale_(new QLineEdit),
      growth_interval_(new QLineEdit),
      problem_(plain_label("problem", this)) {
  setWindowTitle("Recipe");
  show_as_error(*problem_, true);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  buttons->button(QDialogButtonBox::Ok)->setObjectName("ok");
  auto* both = new QHBoxLayout;
  both->addLayout(make_fields());
  auto* right = new QVBoxLayout;
  right->addWidget(operands_);
  right->addWidget(make_layers(), 1);
  both->addLayout(right, 1);
  auto* column = new QVBoxLayout(this);
  column->addLayout(both);
  column->addWidget(problem_);
  column->addWidget(buttons);
  connect(buttons, &QDialogButtonBox::accepted, this, &RecipeDialog::save);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  show_fields(recipe);
}

QLayout* RecipeDialog::make_fields() {
  auto* form = new QFormLayout;
  add_row(*form, "&Name", "recipe_name", name_,
          "For --precision and for its runs' folders: letters, digits and hyphens.");
  add_row(*form, "&Title", "recipe_title", title_, "What the charts call it.");
  title_->setPlaceholderText("the same");
  auto* base = new QComboBox;
  base->setPlaceholderText("a built-in recipe…");
  for (const Preset& preset : all_presets()) base->addItem(to_qt(preset.recipe.title));
  add_row(*form, "Fill in &from", "base", base, "Sets every other field.");
  connect(base, &QComboBox::activated, this,
          [this](int index) { show_fields(all_presets()[index].recipe); });

  const auto add_format = [&](const QString& label, const QString& name, Format Recipe::*field,
                              const QString& meaning) {
    add_row(*form, label, name, formats_.emplace_back(field, format_box()).second,
            meaning +
                " Choose a format, or type one by its exponent and mantissa bits, as e6m9; those "
                "are emulated.");
  };
  add_format("&Weights", "weights", &Recipe::weights, "How the weights are stored.");
  add_row(*form, "", "master", master_,
          "Updates go to an FP32 copy, so that small ones are not lost.");
  rounding_->addItems({"To nearest", "Stochastic", "Kahan summation"});
  add_row(
      *form, "&Rounding", "rounding", rounding_,
      "Of a narrow weight with no master copy, after its update. Stochastic rounding moves it by "
      "its update on average. Kahan summation keeps what was lost, and adds it later.");
  add_format("&Activations", "activations", &Recipe::activations,
             "What passes between layers, forwards and backwards.");
  add_format("&Batch norm", "norm", &Recipe::norm, "Its parameters and running statistics.");
  add_format("O&ptimizer state", "optimizer_state", &Recipe::optimizer,
             "Adam's moments, or SGD's momentum.");
  add_scale_rows(*form);
  return form;
}

void RecipeDialog::add_scale_rows(QFormLayout& form) {
  scale_mode_->addItems({"None", "Static", "Dynamic"});
  add_row(form, "&Loss scale", "scale_mode", scale_mode_,
          "A static or a dynamic scale skips a step whose gradient overflows. A dynamic one then "
          "halves.");
  add_row(form, "Starts at", "initial_scale", initial_scale_, "A number such as 1024 or 2^16.");
  add_row(form, "Doubles after", "growth_interval", growth_interval_,
          "The scale grows after this many steps in a row with no overflow.");
  const auto follow = [this] {
    const auto mode = static_cast<ScaleMode>(scale_mode_->currentIndex());
    initial_scale_->setEnabled(mode != ScaleMode::None);
    growth_interval_->setEnabled(mode == ScaleMode::Dynamic);
  };
  connect(scale_mode_, &QComboBox::currentIndexChanged, this, follow);
  follow();
}

QWidget* RecipeDialog::make_layers() {
  auto* content = new QWidget;
  auto* form = new QFormLayout(content);
  for (const Layer& layer : model_.layers) {
    QComboBox* box = layers_.emplace_back(layer.key(), format_box()).second;
    box->insertItem(0, "");
    box->lineEdit()->setPlaceholderText("the recipe's");
    box->setMinimumContentsLength(10);
    add_row(*form, to_qt(layer.name), "layer_" + to_qt(layer.key()), box,
            "fp32 runs this whole layer in FP32, weights included. Any other format sets its "
            "compute format and, unless it is FP8, FP6 or FP4, its activations.");
  }
  auto* scroll = new QScrollArea;
  scroll->setWidget(content);
  scroll->setWidgetResizable(true);
  scroll->setFrameShape(QFrame::NoFrame);
  scroll->setMinimumWidth(content->sizeHint().width() +
                          style()->pixelMetric(QStyle::PM_ScrollBarExtent));
  auto* group = new QGroupBox("Single layers of this model");
  (new QVBoxLayout(group))->addWidget(scroll);
  return group;
}

void RecipeDialog::show_fields(const Recipe& recipe) {
  for (const auto& [field, box] : formats_) box->setCurrentText(to_qt(info(recipe.*field).name));
  master_->setChecked(recipe.master_copy);
  rounding_->setCurrentIndex(static_cast<int>(recipe.rounding));
  operands_->load(recipe);
  const LossScale scale =
      recipe.loss_scale.mode == ScaleMode::None ? LossScale::dynamic() : recipe.loss_scale;
  scale_mode_->setCurrentIndex(static_cast<int>(recipe.loss_scale.mode));
  initial_scale_->setText(to_qt(exact_text(scale.initial)));
  growth_interval_->setText(to_qt(exact_text(scale.growth_interval)));
  for (const auto& [key, box] : layers_) {
    box->setCurrentText("");
    for (const LayerFormat& own : recipe.layers) {
      if (own.layer == key) box->setCurrentText(to_qt(info(own.format).name));
    }
  }
}

Recipe RecipeDialog::recipe() const {
  const auto text_of = [](const QLineEdit* edit) { return edit->text().trimmed().toStdString(); };
  Recipe recipe{text_of(name_), text_of(title_)};
  check_custom_name(recipe.name);
  if (taken_.contains(to_qt(recipe.name), Qt::CaseInsensitive)) {
    throw InputError("Another of your recipes is named " + recipe.name +
                     ". Give this one another name.");
  }
  if (recipe.title.empty()) recipe.title = recipe.name;
  for (const auto& [field, box] : formats_) recipe.*field = parse_format(text_of(box->lineEdit()));
  recipe.master_copy = master_->isChecked();
  recipe.rounding = static_cast<Rounding>(rounding_->currentIndex());
  operands_->store(recipe);
  const std::array<std::string, 3> scales{
      "none", text_of(initial_scale_),
      "dynamic:" + text_of(initial_scale_) + ":" + text_of(growth_interval_)};
  recipe.loss_scale = parse_loss_scale(scales.at(scale_mode_->currentIndex()));
  for (const auto& [key, box] : layers_) {
    if (const std::string name = text_of(box->lineEdit()); !name.empty())
      recipe.layers.push_back({key, parse_format(name)});
  }
  check_recipe(recipe, model_);
  return recipe;
}

void RecipeDialog::save() {
  try {
    const Recipe made = recipe();
    Q_EMIT saved(made);
    accept();
  } catch (const InputError& error) {
    problem_->setText(to_qt(error.what()));
  }
}

}  // namespace mantissa::ui
