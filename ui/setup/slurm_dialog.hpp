// The options with which a sweep is submitted to Slurm.
#pragma once

#include <QDialog>

#include "core/runs/settings.hpp"

class QSpinBox;

namespace mantissa::ui {

class SlurmDialog final : public QDialog {
 public:
  SlurmDialog(const SlurmOptions& options, QWidget* parent);

  SlurmOptions options() const;

 private:
  QSpinBox* shards_;
};

}  // namespace mantissa::ui
