// Start, Pause, Step, Stop and Resume, for the top bar and the Run menu.
#pragma once

#include <QAction>

namespace mantissa::ui {

class Session;

class RunCommands final : public QObject {
 public:
  RunCommands(Session& session, QWidget& window);

  QAction& start() const { return *start_; }
  QList<QAction*> all() const { return {pause_, step_, stop_, resume_, start_}; }
  /// What Start would do on the open page. Empty where there is nothing to start.
  void set_start_text(const QString& text);

 private:
  QAction* add(const QString& name, const char* icon, const QString& text,
               const QKeySequence& shortcut, const QString& tooltip);
  void refresh();

  Session& session_;
  QAction* start_;
  QAction* pause_;
  QAction* step_;
  QAction* stop_;
  QAction* resume_;
  bool can_start_ = true;
  bool is_paused_ = false;
};

}  // namespace mantissa::ui
