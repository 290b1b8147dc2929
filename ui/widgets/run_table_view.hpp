// The table of runs, with its notes beneath.
#pragma once

#include <QWidget>

class QLabel;
class QTableView;

namespace mantissa::ui {

class Session;

class RunTableView final : public QWidget {
  Q_OBJECT

 public:
  explicit RunTableView(Session& session, QWidget* parent = nullptr);

 Q_SIGNALS:
  void run_selected(int run);

 private:
  void add_actions();
  void start_afresh();
  void refresh();

  Session& session_;
  QTableView* table_;
  QLabel* notes_;
};

}  // namespace mantissa::ui
