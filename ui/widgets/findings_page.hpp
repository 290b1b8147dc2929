// The verdict, and each run's findings with a button for every cure.
#pragma once

#include <QScrollArea>

#include "core/run/record.hpp"

class QLabel;

namespace mantissa::ui {

class Session;

class FindingsPage final : public QScrollArea {
  Q_OBJECT

 public:
  explicit FindingsPage(const Session& session);

 Q_SIGNALS:
  void cure_requested(const mantissa::Experiment& experiment);
  void look_requested(int run);
  void alarms_counted(int count);

 private:
  void refresh();
  void rebuild();
  QWidget* make_card(int run, std::size_t number);

  const Session& session_;
  /// What the cards stand for. They are kept while it holds, so that a click is never lost.
  QStringList headings_;
  std::vector<QLabel*> texts_;
  QLabel* verdict_ = nullptr;
};

}  // namespace mantissa::ui
