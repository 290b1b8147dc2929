// Opening, saving, exporting and reporting.
#pragma once

#include <QAction>
#include <QList>

#include "ui/charts/chart_export.hpp"
#include "ui/widgets/window_menu.hpp"

namespace mantissa::ui {

class FileMenu final : public WindowMenu {
 public:
  explicit FileMenu(MainWindow& window);

  QAction* export_action() const { return export_; }
  void add_table_actions(const QList<QAction*>& actions);

  void export_charts(const ExportRequest& request);
  void copy_charts(const ExportRequest& request);
  void export_code();

  /// Enables what can be done now.
  void refresh();

 private:
  void list_recent();
  void choose_folder(Earlier earlier);
  void open_experiment();
  void save_experiment();
  void save_report();
  bool has_charts() const;

  Session& session_;
  WindowMenu* recent_;
  QAction* export_ = nullptr;
  QAction* export_code_ = nullptr;
  QList<QAction*> needing_charts_, needing_runs_, needing_idle_;
};

}  // namespace mantissa::ui
