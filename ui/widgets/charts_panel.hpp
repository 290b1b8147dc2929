// The three live charts side by side, each under its controls.
#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

#include "ui/charts/chart_export.hpp"

class QBoxLayout;
class QCheckBox;
class QComboBox;

namespace mantissa::ui {

class ChartView;
class Session;

class ChartsPanel final : public QWidget {
  Q_OBJECT

 public:
  explicit ChartsPanel(Session& session, QWidget* parent = nullptr);

  /// All three charts, with the views and the zoom that are on the screen.
  ExportRequest as_shown() const;
  void set_stacked_run(int run);
  void reset_zoom();

 Q_SIGNALS:
  void export_requested(mantissa::ui::ChartKind chart);
  void copy_requested(mantissa::ui::ChartKind chart);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  QComboBox* add_choice(QBoxLayout& row, const QString& name, const QStringList& titles,
                        const QString& tooltip) const;
  QCheckBox* add_toggle(QBoxLayout& row, const QString& text, bool checked,
                        const QString& tooltip) const;
  ChartView* make_view(ChartKind kind);
  ChartOptions options() const;
  void schedule_refresh();
  void refresh();

  Session& session_;
  std::array<ChartView*, all_charts.size()> views_{};
  QComboBox* loss_view_;
  QComboBox* memory_view_;
  QComboBox* speed_view_;
  QCheckBox* raw_;
  QCheckBox* smoothed_;
  QCheckBox* logarithmic_;
  int stacked_run_ = no_run;
  QTimer refresh_timer_;
  QElapsedTimer since_refresh_;
  qint64 refresh_cost_ms_ = 0;
};

}  // namespace mantissa::ui
