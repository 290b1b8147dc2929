// A choice among the built-in data and the user's folders and files.
#pragma once

#include <QComboBox>

#include <map>

#include "core/models/description.hpp"

namespace mantissa::ui {

enum class DataKind : std::uint8_t { Images, Table, Text, Tensors };

class DataBox final : public QComboBox {
  Q_OBJECT

 public:
  DataBox();

  /// Empty if the model takes only tensors, and none are chosen yet.
  QString name() const { return currentData().toString(); }
  bool is_users() const;
  /// As the model would read it: a .txt file may be a table or a text.
  DataKind kind_of(const std::string& name) const;
  bool is_offered(DataKind kind) const { return std::ranges::count(offered_, kind) > 0; }

  /// Lists only what the model takes. It remembers the choices of the other kinds.
  void offer(const ModelEntry& model);
  /// For another machine, it also offers a path there.
  void set_host(const QString& host);
  /// It is listed whatever the model takes, so that the estimate can say what is wrong.
  void select(const QString& name);

 Q_SIGNALS:
  /// By the user, who may have chosen the same again to have it read afresh.
  void chosen();

 private:
  void show_name(const QString& name);
  void follow_choice();
  void ask_for_path_there();
  int first_chooser() const;

  std::vector<DataKind> offered_;
  std::map<DataKind, QString> last_chosen_;
  DataKind preferred_ = DataKind::Images;
  QString shown_;
  QString host_;
};

}  // namespace mantissa::ui
