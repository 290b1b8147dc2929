// The table of runs, which sorts, with the verdict and its notes beneath.
#pragma once

#include "ui/controls/card.hpp"

class QLabel;
class QTableView;

namespace mantissa::ui {

class RunModel;

class TablePage final : public Card {
 public:
  explicit TablePage(RunModel& model);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void refresh();

  RunModel& model_;
  QTableView* table_;
  QLabel* notes_;
};

}  // namespace mantissa::ui
