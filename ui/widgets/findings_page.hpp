// The verdict, and each run's findings with a button for every fix.
#pragma once

#include <QScrollArea>

#include "core/runs/record.hpp"

class QLabel;
class QPushButton;

namespace mantissa::ui {

class Session;

class FindingsPage final : public QScrollArea {
  Q_OBJECT

 public:
  explicit FindingsPage(const Session& session);

 Q_SIGNALS:
  /// For a fix, or for more seeds.
  void fix_requested(const mantissa::Experiment& experiment);
  void look_requested(int run);
  void warnings_counted(int count);

 private:
  void refresh();
  void rebuild();
  QWidget* make_card(int run, std::size_t number);
  QString summary_text(int warnings, Index hidden) const;

  const Session& session_;
  /// What the cards stand for. They are kept while it holds, so that a click is never lost.
  QStringList headings_;
  std::vector<QLabel*> texts_;
  QLabel* verdict_ = nullptr;
  QPushButton* more_seeds_ = nullptr;
};

}  // namespace mantissa::ui
