// A sweep: what it varies, how long it will take, and its results.
#pragma once

#include <QComboBox>
#include <QLayout>
#include <QString>

#include <vector>

#include "ui/widgets/chart_page.hpp"

class QLabel;
class QPushButton;
class QStackedWidget;

namespace mantissa::ui {

class GpuBox;
class GridForm;

class SweepPage final : public ChartPage {
  Q_OBJECT

 public:
  explicit SweepPage(Session& session);

  GridForm& form() { return *form_; }
  GpuBox& gpu() { return *gpu_; }
  const SlurmOptions& slurm() const { return slurm_; }
  void set_slurm(const SlurmOptions& slurm);

  /// The experiment has changed, so its time must be found again.
  void forget_dry_run();

 Q_SIGNALS:
  void dry_run_requested();
  void start_requested();

 private:
  QLayout* make_view_controls();
  void edit_slurm();
  ChartOptions options() const override;
  void update_controls() override;

  QPushButton* start_;
  QPushButton* slurm_button_;
  GridForm* form_;
  QLabel* job_progress_;
  QStackedWidget* views_;
  QComboBox* across_ = nullptr;
  QComboBox* measure_ = nullptr;
  GpuBox* gpu_;
  std::vector<Axis> axes_;
  QString dry_run_done_;
  SlurmOptions slurm_;
  bool awaits_dry_run_ = false;
};

}  // namespace mantissa::ui
