// The window's tabs, and what leads from one to another.
#pragma once

#include <QTabWidget>

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

class ChartPage;
class ChartsPanel;
class FindingsPage;
class Session;
class TunePage;

class ResultTabs final : public QTabWidget {
 public:
  explicit ResultTabs(Session& session);

  ChartsPanel& compare() { return *compare_; }
  FindingsPage& findings() { return *findings_; }
  TunePage& tune() { return *tune_; }
  const std::vector<ChartPage*>& chart_pages() const { return chart_pages_; }

  /// The charts of the open tab, or if it has none, the three that compare.
  ExportRequest as_shown() const;

 private:
  ChartsPanel* compare_;
  FindingsPage* findings_;
  TunePage* tune_;
  std::vector<ChartPage*> chart_pages_;
};

}  // namespace mantissa::ui
