// The precisions to tick: the presets, and the user's own recipes.
#pragma once

#include <QWidget>

#include "core/graph/model.hpp"
#include "core/runs/settings.hpp"

class QCheckBox;
class QVBoxLayout;

namespace mantissa::ui {

class RecipeList final : public QWidget {
  Q_OBJECT

 public:
  /// `model` gives the one whose layers the editor lists. It may throw `InputError`.
  explicit RecipeList(std::function<Model()> model);

  const std::vector<Recipe>& custom() const { return custom_; }
  /// In the order of the list.
  std::vector<std::string> ticked() const;
  void tick_only(const std::vector<std::string>& names);
  /// Replaces any of the user's that has its name. A preset is in the list already.
  void add(const Recipe& recipe);

 Q_SIGNALS:
  void edited();

 private:
  QCheckBox* make_box(const Recipe& recipe, const QString& tooltip);
  void show_custom();
  void edit(const Recipe& recipe);

  std::function<Model()> model_;
  std::vector<Recipe> custom_;
  std::vector<QCheckBox*> boxes_;
  QVBoxLayout* column_;
  QWidget* custom_rows_ = nullptr;
};

}  // namespace mantissa::ui
