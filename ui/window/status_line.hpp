// Beside the menus: how far the training has come, or where its runs are, or a passing message.
#pragma once

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;

namespace mantissa::ui {

class Session;

class StatusLine final : public QWidget {
 public:
  explicit StatusLine(const Session& session);

  void say(const QString& message);

 private:
  QString progress_text() const;
  void refresh();

  const Session& session_;
  QLabel* text_;
  QProgressBar* progress_;
  QString message_;
  QTimer message_timer_;
};

}  // namespace mantissa::ui
