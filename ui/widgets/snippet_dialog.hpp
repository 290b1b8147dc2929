// Shows a recipe as PyTorch or Keras code, to copy.
#pragma once

#include <QDialog>

#include "core/runs/settings.hpp"

namespace mantissa::ui {

class SnippetDialog final : public QDialog {
 public:
  struct Offer {
    std::string label;
    Recipe recipe;
    Settings settings;  ///< With the optimizer's defaults filled in.
  };

  /// There must be one offer or more.
  SnippetDialog(const std::vector<Offer>& offers, QWidget* parent);
};

}  // namespace mantissa::ui
