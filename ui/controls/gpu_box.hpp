// A choice among the catalogue's GPUs, to which the user can add one.
#pragma once

#include <QComboBox>

#include "core/planner/gpus.hpp"

namespace mantissa::ui {

class GpuBox final : public QComboBox {
  Q_OBJECT

 public:
  /// `others` come before the GPUs, and stand for none.
  explicit GpuBox(QStringList others);

  std::optional<GpuSpec> gpu() const;
  /// Empty for none.
  std::string name() const { return currentData().toString().toStdString(); }
  /// One that the catalogue lacks is listed all the same, so that using it says what is wrong.
  void set_name(const std::string& name);

  void showPopup() override;

 Q_SIGNALS:
  void chosen();

 private:
  /// Returns what is wrong with the user's file, if anything.
  QString read_gpus();
  void ask_for_gpu();

  QStringList others_;
  std::vector<GpuSpec> gpus_;
  int last_chosen_ = 0;
};

}  // namespace mantissa::ui
