// Start, Pause, Step and Stop, with the progress of the training.
#pragma once

#include <QWidget>

class QAction;
class QProgressBar;

namespace mantissa::ui {

class Session;

class RunBar final : public QWidget {
  Q_OBJECT

 public:
  /// `last` gets a button at the far end.
  RunBar(Session& session, QAction* last, QWidget* parent = nullptr);

  /// The commands, for a menu.
  QList<QAction*> commands() const { return {start_, pause_, step_, stop_, resume_}; }

 Q_SIGNALS:
  void start_requested();

 private:
  QAction* add_command(const QString& name, const QString& text, const QKeySequence& shortcut,
                       const QString& tooltip);
  void add_button(QAction* action);
  void refresh();

  Session& session_;
  QAction* start_;
  QAction* pause_;
  QAction* step_;
  QAction* stop_;
  QAction* resume_;
  QProgressBar* progress_;
};

}  // namespace mantissa::ui
