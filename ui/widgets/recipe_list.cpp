#include "ui/widgets/recipe_list.hpp"

#include <QCheckBox>
#include <QGridLayout>
#include <QPushButton>
#include <QToolButton>

#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/recipe_dialog.hpp"

namespace mantissa::ui {

RecipeList::RecipeList(std::function<Model()> model)
    : QGroupBox("Precisions, a run each"),
      model_(std::move(model)),
      column_(new QVBoxLayout(this)) {
  column_->setSpacing(1);
  for (const Preset& preset : all_presets())
    column_->addWidget(make_box(preset.recipe, to_qt(preset.description)));
  QPushButton* add = make_button("new_recipe", "New recipe…",
                                 "Choose a format for each kind of tensor, or for single layers. "
                                 "File, Save experiment keeps it.");
  column_->addWidget(add);
  connect(add, &QPushButton::clicked, this, [this] {
    Recipe recipe = find_recipe("fp16");
    recipe.title.clear();
    const auto is_taken = [&](const Recipe& other) { return other.name == recipe.name; };
    int number = 0;
    do {
      recipe.name = "custom-" + std::to_string(++number);
    } while (std::any_of(custom_.begin(), custom_.end(), is_taken));
    edit(recipe);
  });
}

QCheckBox* RecipeList::make_box(const Recipe& recipe, const QString& tooltip) {
  QCheckBox* box = boxes_.emplace_back(new QCheckBox(as_menu_text(to_qt(recipe.title))));
  box->setObjectName(to_qt(recipe.name));
  box->setToolTip(as_tooltip(tooltip));
  connect(box, &QCheckBox::toggled, this, &RecipeList::edited);
  return box;
}

std::vector<std::string> RecipeList::ticked() const {
  std::vector<std::string> names;
  for (const QCheckBox* box : boxes_) {
    if (box->isChecked()) names.push_back(box->objectName().toStdString());
  }
  return names;
}

void RecipeList::tick_only(const std::vector<std::string>& names) {
  for (QCheckBox* box : boxes_)
    box->setChecked(std::count(names.begin(), names.end(), box->objectName().toStdString()) > 0);
}

void RecipeList::add(const Recipe& recipe) {
  Experiment all;
  all.recipes = custom_;
  all.add(recipe);
  custom_ = std::move(all.recipes);
  show_custom();
}

void RecipeList::show_custom() {
  const std::vector<std::string> were_ticked = ticked();
  boxes_.resize(all_presets().size());
  if (custom_rows_ != nullptr) {
    custom_rows_->setParent(nullptr);
    custom_rows_->deleteLater();  // One of its buttons may be what brought this about.
  }
  custom_rows_ = new QWidget;
  auto* grid = new QGridLayout(custom_rows_);
  grid->setContentsMargins(0, 0, 0, 0);
  grid->setSpacing(1);
  grid->setColumnStretch(0, 1);
  for (const Recipe& recipe : custom_) {
    const int row = grid->rowCount();
    QCheckBox* box = make_box(recipe, to_qt(recipe.title));
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    grid->addWidget(box, row, 0);
    const auto add_button = [&](int column, const QString& verb, const QString& text,
                                const auto& act) {
      auto* button = new QToolButton;
      button->setObjectName(verb.toLower() + "_" + to_qt(recipe.name));
      button->setText(text);
      button->setToolTip(verb + " this recipe");
      button->setAutoRaise(true);
      connect(button, &QToolButton::clicked, this, act);
      grid->addWidget(button, row, column);
    };
    add_button(1, "Edit", "✎", [=, this] { edit(recipe); });
    add_button(2, "Remove", "✕", [=, this] {
      std::erase(custom_, recipe);
      show_custom();
    });
  }
  column_->insertWidget(column_->count() - 1, custom_rows_);
  tick_only(were_ticked);
  Q_EMIT edited();
}

void RecipeList::edit(const Recipe& recipe) {
  QStringList taken;
  for (const Recipe& other : custom_) {
    if (other.name != recipe.name) taken.push_back(to_qt(other.name));
  }
  try {
    auto* dialog = new RecipeDialog(recipe, model_(), taken, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &RecipeDialog::saved, this, [=, this](const Recipe& saved) {
      std::erase(custom_, recipe);
      add(saved);
      boxes_.back()->setChecked(true);
    });
    dialog->open();
  } catch (const std::exception& error) {
    show_problem(this, to_qt(error.what()));
  }
}

}  // namespace mantissa::ui
