// Puts the panels together, and holds the menus.
#pragma once

#include <QMainWindow>

#include "ui/session/session.hpp"

class QLabel;
class QMenu;

namespace mantissa::ui {

class ChartsPanel;
class RunBar;
class SetupPanel;
struct ExportRequest;

class MainWindow final : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  Session& session() { return session_; }
  SetupPanel& setup() { return *setup_; }

  void start();
  /// If they replace the others, the panel takes their settings.
  void show_runs(std::vector<RunRecord> runs, Earlier earlier);

 protected:
  void closeEvent(QCloseEvent* event) override;

 private:
  QAction* make_action(const QString& name, const QString& text, const QKeySequence& shortcut,
                       const std::function<void()>& act);
  void add_menus(const RunBar& bar);
  void add_appearances(QMenu& menu);
  void choose_folder(Earlier earlier);
  void export_charts(const ExportRequest& request);
  void copy_charts(const ExportRequest& request);
  /// Shows what goes wrong in a message box.
  void attempt(const std::function<void()>& work);
  void refresh();

  Session session_;
  SetupPanel* setup_;
  ChartsPanel* charts_;
  QLabel* saved_in_;
  QAction* export_;
  QList<QAction*> needing_runs_, needing_idle_;
};

}  // namespace mantissa::ui
