// What batch fits on a GPU, and how fast it would train: for the model of the set-up panel.
#pragma once

#include "ui/session/query_runner.hpp"
#include "ui/widgets/chart_page.hpp"

class QDoubleSpinBox;
class QLabel;
class QStackedWidget;
class QTableWidget;

namespace mantissa::ui {

class GpuBox;

class PlannerPage final : public ChartPage {
  Q_OBJECT

 public:
  /// `experiment` gives what is to be planned. It may throw `InputError`.
  PlannerPage(Session& session, std::function<Experiment()> experiment);

  /// Does nothing while the page is hidden.
  void replan();
  void ask(const std::string& gpu, PlannedFramework framework);

 Q_SIGNALS:
  void batch_requested(qint64 batch);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QLayout* make_controls();
  QWidget* make_pair(ChartId left, ChartId right);
  void show_plan(const CapacityPlan& plan);
  void show_capacity(const CapacityPlan& plan);
  void show_refusal(const QString& reason);

  std::function<Experiment()> experiment_;
  GpuBox* where_;
  QDoubleSpinBox* memory_;
  QComboBox* framework_ = nullptr;
  QComboBox* adam_impl_ = nullptr;
  QComboBox* layout_ = nullptr;
  QStackedWidget* views_;
  QTableWidget* layers_;
  QTableWidget* capacity_;
  QLabel* notes_;
  bool has_tables_ = false;
  QueryRunner query_;
};

}  // namespace mantissa::ui
