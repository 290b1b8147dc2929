// A choice among the built-in data and the user's folders and tables.
#pragma once

#include <QComboBox>

#include "core/models/description.hpp"

namespace mantissa::ui {

class DataBox final : public QComboBox {
  Q_OBJECT

 public:
  DataBox();

  QString name() const { return currentData().toString(); }
  bool is_table() const { return is_table(name()); }
  bool is_users() const;
  static bool is_table(const QString& name);

  /// Lists only what such a model takes. It remembers the choice of the other kind.
  void offer(Takes takes);
  /// It is listed whatever the model takes, so that the estimate can say what is wrong.
  void select(const QString& name);

 Q_SIGNALS:
  /// By the user, who may have chosen the same again to have it read afresh.
  void chosen();

 private:
  void follow_choice();

  QString images_, table_;  ///< The last chosen of each kind.
  bool prefers_table_ = false;
};

}  // namespace mantissa::ui
