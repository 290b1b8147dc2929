// The window's tabs, and what leads from one to another.
#pragma once

#include <QTabWidget>

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

class ChartPage;
class ChartsPanel;
class DataPage;
class FindingsPage;
class PlannerPage;
class Session;
class SweepPage;
class TunePage;

class ResultTabs final : public QTabWidget {
 public:
  /// `experiment` gives the one of the set-up panel.
  ResultTabs(Session& session, std::function<Experiment()> experiment);

  ChartsPanel& compare() { return *compare_; }
  FindingsPage& findings() { return *findings_; }
  DataPage& data_page() { return *data_; }
  PlannerPage& planner() { return *planner_; }
  SweepPage& sweep() { return *sweep_; }
  TunePage& tune() { return *tune_; }
  const std::vector<ChartPage*>& chart_pages() const { return chart_pages_; }

  /// By its title in small letters, if there is such a one.
  void open_tab(const QString& key);
  QString tab_key() const;

  /// The last four tabs do not.
  bool shows_runs() const { return currentIndex() < count() - 4; }

  /// The charts of the open tab, or if it has none, the three that compare.
  ExportRequest as_shown() const;

 private:
  ChartsPanel* compare_;
  FindingsPage* findings_;
  TunePage* tune_;
  SweepPage* sweep_;
  PlannerPage* planner_;
  DataPage* data_;
  std::vector<ChartPage*> chart_pages_;
};

}  // namespace mantissa::ui
