// Changes a run while it trains: its learning rate, its loss scale, or its recipe in a fork.
#pragma once

#include <QWidget>

#include "core/train/control.hpp"

class QComboBox;
class QLineEdit;
class QMenu;

namespace mantissa::ui {

class Session;

class LiveBar final : public QWidget {
 public:
  /// `custom` gives the user's own recipes.
  LiveBar(Session& session, std::function<std::vector<Recipe>()> custom);

 private:
  void add_value(const QString& name, const QString& title, Command::Kind kind,
                 const QString& tooltip);
  void send_value(QLineEdit& edit, Command::Kind kind);
  void offer_forks(QMenu& menu);
  std::optional<std::size_t> chosen_run() const;
  void refresh();

  Session& session_;
  std::function<std::vector<Recipe>()> custom_;
  QComboBox* run_;
};

}  // namespace mantissa::ui
