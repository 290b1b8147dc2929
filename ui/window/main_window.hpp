// Puts the places, the set-up, the run list and the menus together.
#pragma once

#include <QMainWindow>

#include <functional>

#include "ui/pages/run_model.hpp"
#include "ui/window/library.hpp"

namespace mantissa::ui {

class FileMenu;
class Places;
class RunCommands;
class SetupPanel;
class Sidebar;
class StatusLine;
class TopBar;
class ViewMenu;

class MainWindow final : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  Session& session() { return session_; }
  ViewState& state() { return state_; }
  RunModel& run_model() { return model_; }
  Library& library() { return library_; }
  SetupPanel& setup() { return *setup_; }
  Places& places() { return *places_; }

  /// The whole set-up, with the sweep's lists. Both throw `InputError`.
  Experiment experiment() const;
  void set_experiment(const Experiment& experiment);
  QString experiment_name() const;
  void ask_for_name();
  void unfold_setup(bool unfolds);

  /// What the open page is for: its lesson, a sweep, auto-tune, or else a comparison.
  void start();

  bool is_presenting() const { return is_presenting_; }
  void set_presenting(bool presenting);
  /// As it was when the window was last closed, and from now on it is saved at closing.
  void restore_layout();

  /// Shows what goes wrong in a message box.
  void attempt(const std::function<void()>& work);
  /// For a moment, beside the menus.
  void say(const QString& message);

 protected:
  void closeEvent(QCloseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void lay_out_parts();
  void add_menus();
  void connect_pages();
  void connect_setup();
  void connect_session();
  void train_beside(const Experiment& experiment);
  void ask_before_closing(const QString& place);
  QString start_text() const;
  void refresh();

  Session session_;
  ViewState state_{session_};
  RunModel model_{state_};
  Library library_{*this};
  SetupPanel* setup_ = nullptr;
  Places* places_ = nullptr;
  RunCommands* commands_ = nullptr;
  FileMenu* file_ = nullptr;
  ViewMenu* view_ = nullptr;
  Sidebar* sidebar_ = nullptr;
  TopBar* top_bar_ = nullptr;
  StatusLine* status_ = nullptr;
  QRect default_geometry_;
  std::optional<int> awaited_run_;  ///< The one that a fix will add, which is then selected.
  bool is_unfolded_ = true;
  bool is_presenting_ = false;
  bool keeps_layout_ = false;
  bool leaves_job_going_ = false;
  bool closes_when_idle_ = false;
};

}  // namespace mantissa::ui
