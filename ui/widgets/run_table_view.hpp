// The table of runs, with its notes beneath.
#pragma once

#include <QWidget>

#include <vector>

class QLabel;
class QTableView;

namespace mantissa::ui {

class Session;

class RunTableView final : public QWidget {
  Q_OBJECT

 public:
  explicit RunTableView(Session& session, QWidget* parent = nullptr);

  const QList<QAction*>& copy_actions() const { return copy_actions_; }
  /// With fewer columns and notes, for a projector.
  void set_brief(bool is_brief) { is_brief_ = is_brief; }

 Q_SIGNALS:
  void run_selected(int run);

 protected:
  void changeEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  int current_run() const;
  void add_actions();
  void start_afresh();
  void fit_columns();
  void refresh();

  Session& session_;
  QTableView* table_;
  QLabel* notes_;
  QList<QAction*> copy_actions_;
  std::vector<int> needed_widths_;
  bool is_brief_ = false;
};

}  // namespace mantissa::ui
