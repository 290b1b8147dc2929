// A tab with live charts: it redraws them when the runs change, and knows how to export them.
#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

#include <map>

#include "ui/charts/chart_export.hpp"

class QBoxLayout;
class QComboBox;

namespace mantissa::ui {

class ChartView;
class Session;

class ChartPage : public QWidget {
  Q_OBJECT

 public:
  explicit ChartPage(Session& session);

  /// The page's charts, with the views and the zoom that are on the screen.
  ExportRequest as_shown() const;
  void reset_zoom();

 Q_SIGNALS:
  void export_requested(const mantissa::ui::ExportRequest& request);
  void copy_requested(const mantissa::ui::ExportRequest& request);

 protected:
  Session& session() const { return session_; }
  ChartView* make_view(ChartId kind);
  QComboBox* add_choice(QBoxLayout& row, const QString& name, const QStringList& titles,
                        const QString& tooltip) const;
  void schedule_refresh();
  void refresh();

  void changeEvent(QEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  virtual ChartOptions options() const { return {}; }
  /// Called before each redraw.
  virtual void update_controls() {}
  void catch_up();

  Session& session_;
  std::map<ChartId, ChartView*> views_;
  SeriesCache cache_;
  QTimer refresh_timer_;
  QTimer catch_up_timer_;
  QElapsedTimer since_refresh_;
  qint64 refresh_cost_ms_ = 0;
};

}  // namespace mantissa::ui
