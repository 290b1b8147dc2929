// The list of runs, which is also the charts' legend: show, rename, recolour and delete them here.
#pragma once

#include <QListView>

namespace mantissa::ui {

class RunModel;

class RunList final : public QListView {
  Q_OBJECT

 public:
  RunList(RunModel& model, const QString& name);

  /// Where a click shows or hides the run of a row.
  QRect eye_rect(const QModelIndex& index) const;
  QSize minimumSizeHint() const override;

 protected:
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  void add_command(const QString& name, const QString& text, const QKeySequence& shortcut,
                   const std::function<void(int run)>& act);
  void choose_colour(int run);

  RunModel& model_;
};

}  // namespace mantissa::ui
