// The three live charts side by side, each under its controls.
#pragma once

#include "ui/widgets/chart_page.hpp"

class QCheckBox;

namespace mantissa::ui {

class GpuBox;

class ChartsPanel final : public ChartPage {
 public:
  explicit ChartsPanel(Session& session);

  void set_stacked_run(int run);

  GpuBox& gpu() { return *gpu_; }

 private:
  QCheckBox* add_toggle(QBoxLayout& row, const QString& text, bool checked,
                        const QString& tooltip) const;
  ChartOptions options() const override;
  void update_controls() override;

  QComboBox* loss_view_;
  QComboBox* memory_view_;
  QComboBox* speed_view_;
  QCheckBox* raw_;
  QCheckBox* smoothed_;
  QCheckBox* logarithmic_;
  GpuBox* gpu_ = nullptr;
  int stacked_run_ = no_run;
};

}  // namespace mantissa::ui
