// Above the page: the experiment's name, its set-up in one line, the place's pages, and the
// commands.
#pragma once

#include <QWidget>

class QLabel;
class QMenu;
class QToolButton;

namespace mantissa::ui {

class Places;
class Segmented;

class TopBar final : public QWidget {
  Q_OBJECT

 public:
  /// A command has a button only while it is enabled.
  TopBar(Places& places, QAction& setup, const QList<QAction*>& commands, QMenu& exports);

  /// It leaves out the last parts of the summary where they do not fit.
  void describe(const QString& name, const QStringList& summary, bool can_rename);
  bool eventFilter(QObject* watched, QEvent* event) override;

 Q_SIGNALS:
  void rename_requested();

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  QToolButton* make_command(QAction& action);
  void list_pages();
  void fit_summary();

  Places& places_;
  QLabel* name_;
  QLabel* summary_;
  QStringList summary_parts_;
  QToolButton* rename_;
  QWidget* texts_;
  Segmented* pages_;
  std::vector<QToolButton*> shrinking_;  ///< In a narrow window they have no text.
};

}  // namespace mantissa::ui
