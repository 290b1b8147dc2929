// Puts the panels together, and holds the menus.
#pragma once

#include <QMainWindow>

#include "ui/session/session.hpp"

class QLabel;
class QMenu;

namespace mantissa::ui {

class ResultTabs;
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
  /// Auto-tune's result, if the folder holds one. Throws `InputError`.
  void show_tuning_in(const std::filesystem::path& folder);

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  QAction* make_action(const QString& name, const QString& text, const QKeySequence& shortcut,
                       const std::function<void()>& act);
  void connect_tabs();
  void add_menus(const RunBar& bar);
  void add_appearances(QMenu& menu);
  void choose_folder(Earlier earlier);
  void open_experiment();
  void save_experiment();
  void take_home();
  bool has_charts() const;
  void export_charts(const ExportRequest& request);
  void copy_charts(const ExportRequest& request);
  /// Shows what goes wrong in a message box.
  void attempt(const std::function<void()>& work);
  void refresh();

  Session session_;
  SetupPanel* setup_;
  ResultTabs* tabs_;
  QLabel* saved_in_;
  QAction* export_;
  QList<QAction*> needing_runs_, needing_idle_;
};

}  // namespace mantissa::ui
