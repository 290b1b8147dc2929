// The settings that most comparisons leave alone.
#pragma once

#include "core/models/description.hpp"
#include "ui/widgets/data_box.hpp"
#include "ui/widgets/form.hpp"

namespace mantissa::ui {

class GpuBox;

class AdvancedForm final : public Form {
 public:
  explicit AdvancedForm(QWidget* parent = nullptr);

  /// Disables what does not apply to the model.
  void suit(const ModelEntry& model, DataKind kind);

  GpuBox& gpu() { return *gpu_; }

  QString folder() const;
  void set_folder(const QString& folder);

 private:
  void add_pipeline_row(const Setting& setting);
  void add_gpu_row(const Setting& setting);
  void add_folder_row();

  GpuBox* gpu_ = nullptr;
  QLineEdit* folder_ = nullptr;
};

}  // namespace mantissa::ui
