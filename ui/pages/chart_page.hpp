// A page with live charts: it redraws them when the runs change, maximises one, and knows how to
// export them.
#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

#include <map>

#include "ui/charts/chart_export.hpp"
#include "ui/pages/chart_card.hpp"
#include "ui/pages/view_state.hpp"

class QComboBox;

namespace mantissa::ui {

class ChartPage : public QWidget {
  Q_OBJECT

 public:
  /// The names of its charts begin with `prefix`.
  explicit ChartPage(ViewState& state, QString prefix = {});

  /// The page's charts, with the views and the zoom that are on the screen.
  ExportRequest as_shown() const;
  void reset_zoom();

 Q_SIGNALS:
  void export_requested(const mantissa::ui::ExportRequest& request);
  void copy_requested(const mantissa::ui::ExportRequest& request);

 protected:
  ViewState& state() const { return state_; }
  Session& session() const { return state_.session(); }
  const RunSet& runs() const { return state_.runs(); }

  /// It is made when it is first asked for, and then needs a place in a layout.
  ChartCard* card(ChartId kind);
  /// Shows or hides a card or another part. While a chart is maximised, all other parts are hidden.
  void offer(QWidget* part, bool is_offered = true);
  /// Of all the cards, only these.
  void offer_only(const std::vector<ChartId>& kinds);
  QComboBox* add_choice(QLayout& row, const QString& name, const QString& accessible_name,
                        const QStringList& titles, const QString& tooltip) const;
  /// As in a small window beside the set-up. It is redrawn when that changes.
  bool is_narrow() const;
  void schedule_refresh();
  void refresh();

  void changeEvent(QEvent* event) override;
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  virtual ChartOptions options() const { return {}; }
  /// Called before each redraw.
  virtual void update_controls() {}

  std::vector<ChartId> shown_charts() const;
  ExportRequest request_for(std::vector<ChartId> kinds) const;
  void maximise(ChartCard* chosen);
  void draw_next();
  void catch_up();

  ViewState& state_;
  QString prefix_;
  std::map<ChartId, ChartCard*> cards_;
  std::map<QWidget*, bool> offered_;
  ChartCard* maximised_ = nullptr;
  SeriesCache cache_;
  std::vector<ChartId> undrawn_;
  QTimer refresh_timer_, draw_timer_, catch_up_timer_;
  QElapsedTimer since_refresh_;
  qint64 refresh_cost_ms_ = 0;
};

}  // namespace mantissa::ui
