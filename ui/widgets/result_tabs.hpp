// The window's tabs, and what leads from one to another.
#pragma once

#include <QTabWidget>

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

class ChartPage;
class ChartsPanel;
class FindingsPage;
class PlannerPage;
class Session;
class TunePage;

class ResultTabs final : public QTabWidget {
 public:
  /// `experiment` gives the one of the set-up panel.
  ResultTabs(Session& session, std::function<Experiment()> experiment);

  ChartsPanel& compare() { return *compare_; }
  FindingsPage& findings() { return *findings_; }
  PlannerPage& planner() { return *planner_; }
  TunePage& tune() { return *tune_; }
  const std::vector<ChartPage*>& chart_pages() const { return chart_pages_; }

  /// The last two tabs do not.
  bool shows_runs() const { return currentIndex() < count() - 2; }

  /// The charts of the open tab, or if it has none, the three that compare.
  ExportRequest as_shown() const;

 private:
  ChartsPanel* compare_;
  FindingsPage* findings_;
  TunePage* tune_;
  PlannerPage* planner_;
  std::vector<ChartPage*> chart_pages_;
};

}  // namespace mantissa::ui
