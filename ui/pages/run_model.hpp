// The runs as rows, for the run list, the table and the figure editor. Seeds share a row.
#pragma once

#include <QAbstractTableModel>

#include "ui/pages/view_state.hpp"

class QAbstractItemView;

namespace mantissa::ui {

class RunModel final : public QAbstractTableModel {
  Q_OBJECT

 public:
  static constexpr int run_role = Qt::UserRole, sort_role = Qt::UserRole + 1;

  explicit RunModel(ViewState& state);

  ViewState& state() const { return state_; }
  /// Keeps a view's current row and the selected run the same. The view may have a proxy.
  void share_selection(QAbstractItemView& view) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;

 Q_SIGNALS:
  void renamed();

 private:
  QVariant name_data(int run, int role) const;
  void follow_runs();
  void follow_values();

  ViewState& state_;
  std::vector<int> listed_;  ///< The run of each row.
  std::vector<std::string> folders_, names_;
};

}  // namespace mantissa::ui
