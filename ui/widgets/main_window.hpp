// Puts the panels and the menus together.
#pragma once

#include <QCloseEvent>
#include <QDragEnterEvent>
#include <QDropEvent>
#include <QKeyEvent>
#include <QMainWindow>
#include <QRect>
#include <QString>

#include <functional>

#include "ui/session/session.hpp"

class QLabel;

namespace mantissa::ui {

class FileMenu;
class LessonPanel;
class LiveBar;
class ResultTabs;
class RunTableView;
class SetupPanel;
class ViewMenu;

class MainWindow final : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  Session& session() { return session_; }
  SetupPanel& setup() { return *setup_; }
  ResultTabs& tabs() { return *tabs_; }

  /// The whole set-up, with the sweep's lists. Both throw `InputError`.
  Experiment experiment() const;
  void set_experiment(const Experiment& experiment);

  /// The open lesson, or else the set-up.
  void start();

  /// A folder of results, or an experiment file. These three throw `InputError`.
  void open(const QString& path, Earlier earlier = Earlier::Replace);
  /// If they replace the others, the panel takes their settings.
  void show_results(Results results, Earlier earlier);
  void open_lesson(Lesson lesson);

  bool is_presenting() const { return is_presenting_; }
  void set_presenting(bool presenting);

  /// As it was when the window was last closed, and from now on it is saved at closing.
  void restore_layout();

  /// Shows what goes wrong in a message box.
  void attempt(const std::function<void()>& work);
  /// For a moment, in the status bar.
  void say(const QString& message);

 protected:
  void closeEvent(QCloseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  Experiment planned_experiment() const;
  void connect_tabs();
  void connect_gpus();
  void ask_before_closing(const QString& place);
  void refresh();

  Session session_;
  SetupPanel* setup_;
  LessonPanel* lesson_;
  ResultTabs* tabs_;
  RunTableView* table_;
  LiveBar* live_;
  FileMenu* file_;
  ViewMenu* view_;
  QLabel* saved_in_;
  QString noted_folder_;
  QRect default_geometry_;
  bool is_presenting_ = false;
  bool keeps_layout_ = false;
  bool leaves_job_going_ = false;
  bool closes_when_idle_ = false;
};

}  // namespace mantissa::ui
