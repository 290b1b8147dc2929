// A sweep: what it varies, how long it will take, and its results.
#pragma once

#include <QComboBox>
#include <QLayout>
#include <QString>

#include <vector>

#include "ui/pages/chart_page.hpp"

class QLabel;
class QPushButton;

namespace mantissa::ui {

class GpuBox;
class GridForm;

class SweepPage final : public ChartPage {
  Q_OBJECT

 public:
  explicit SweepPage(ViewState& state);

  GridForm& form() { return *form_; }
  GpuBox& gpu() { return *gpu_; }
  const SlurmOptions& slurm() const { return slurm_; }
  void set_slurm(const SlurmOptions& slurm);

  /// What the set-up adds to every cell, such as `3 precisions and 1 seed`.
  void set_shared(const QString& text);
  /// The experiment has changed, so its time must be found again.
  void forget_dry_run();

 Q_SIGNALS:
  void dry_run_requested();
  void slurm_changed();

 private:
  void fill_plan_card();
  QWidget* make_view_controls();
  void edit_slurm();
  ChartOptions options() const override;
  void update_controls() override;

  QPushButton* time_;
  QWidget* plan_;
  GridForm* form_;
  QLabel* job_progress_;
  QComboBox* view_ = nullptr;
  QComboBox* across_ = nullptr;
  QComboBox* measure_ = nullptr;
  GpuBox* gpu_;
  std::vector<Axis> axes_;
  QString dry_run_done_;
  SlurmOptions slurm_;
  bool awaits_dry_run_ = false;
  QString shared_;
};

}  // namespace mantissa::ui
