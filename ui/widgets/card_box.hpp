// A choice among the catalogue's cards, to which the user can add one.
#pragma once

#include <QComboBox>

#include "core/estimate/cards.hpp"

namespace mantissa::ui {

class CardBox final : public QComboBox {
  Q_OBJECT

 public:
  /// `others` come before the cards, and stand for none.
  explicit CardBox(QStringList others);

  std::optional<CardSpec> card() const;
  /// Empty for none.
  std::string name() const { return currentData().toString().toStdString(); }
  /// One that the catalogue lacks is listed all the same, so that using it says what is wrong.
  void set_name(const std::string& name);

  void showPopup() override;

 Q_SIGNALS:
  void chosen();

 private:
  /// Returns what is wrong with the user's file, if anything.
  QString read_cards();
  void ask_for_card();

  QStringList others_;
  std::vector<CardSpec> cards_;
  int last_chosen_ = 0;
};

}  // namespace mantissa::ui
