// The controls of a table for a paper: its rows, its columns and its rules.
#pragma once

#include <QWidget>

#include "ui/report/table_export.hpp"

class QCheckBox;
class QComboBox;

namespace mantissa::ui {

class TableForm final : public QWidget {
  Q_OBJECT

 public:
  /// It begins with what was last saved. A grid shares two of the figure's choices.
  TableForm(const RunSet& runs, QComboBox& measure, QComboBox& across);

  TableRequest request() const;

 Q_SIGNALS:
  void edited();

 private:
  QWidget* make_columns(const TableRequest& saved);

  QComboBox* rows_;
  QCheckBox* differences_;
  QCheckBox* booktabs_;
  std::vector<QCheckBox*> columns_;
};

}  // namespace mantissa::ui
