// Changes the selected run while it trains: its learning rate, its loss scale, or its recipe in a
// fork.
#pragma once

#include <functional>

#include "core/train/control.hpp"
#include "ui/controls/card.hpp"
#include "ui/pages/view_state.hpp"

class QCheckBox;
class QLabel;
class QLineEdit;
class QMenu;

namespace mantissa::ui {

class LiveBar final : public Card {
 public:
  /// `custom` gives the user's own recipes.
  LiveBar(ViewState& state, std::function<std::vector<Recipe>()> custom);

  QMenu& fork_menu() const { return *forks_; }

 private:
  QLineEdit* add_value(const QString& name, const QString& title, Command::Kind kind,
                       const QString& tooltip);
  void send_value(QLineEdit& edit, Command::Kind kind);
  void offer_forks();
  /// The seed of the selected run that is training, or else the first run that is. Maybe `no_run`.
  int live_run() const;
  /// For a command.
  std::optional<std::size_t> target() const;
  void refresh();

  ViewState& state_;
  std::function<std::vector<Recipe>()> custom_;
  QLabel* name_;
  QLineEdit* rate_ = nullptr;
  QLineEdit* scale_ = nullptr;
  QCheckBox* all_;
  QMenu* forks_;
};

}  // namespace mantissa::ui
