// Edits every field of a recipe, and the format of each of a model's layers.
#pragma once

#include <QDialog>

#include "core/graph/model.hpp"
#include "core/numeric/recipe.hpp"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace mantissa::ui {

class OperandGrid;

class RecipeDialog final : public QDialog {
  Q_OBJECT

 public:
  /// `taken` are the names of the user's other recipes.
  RecipeDialog(const Recipe& recipe, Model model, QStringList taken, QWidget* parent);

 Q_SIGNALS:
  void saved(const mantissa::Recipe& recipe);

 private:
  QLayout* make_fields();
  void add_scale_rows(QFormLayout& form);
  QWidget* make_layers();
  void show_fields(const Recipe& recipe);
  /// Throws `InputError`.
  Recipe recipe() const;
  void save();

  Model model_;
  QStringList taken_;
  QLineEdit* name_;
  QLineEdit* title_;
  std::vector<std::pair<Format Recipe::*, QComboBox*>> formats_;
  QCheckBox* master_;
  QComboBox* rounding_;
  OperandGrid* operands_;
  QComboBox* scale_mode_;
  QLineEdit* initial_scale_;
  QLineEdit* growth_interval_;
  std::vector<std::pair<std::string, QComboBox*>> layers_;
  QLabel* problem_;
};

}  // namespace mantissa::ui
