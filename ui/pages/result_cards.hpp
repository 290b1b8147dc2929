// The answer, above the charts: a card for each run that fits, and one for the rest.
#pragma once

#include <QWidget>

#include "ui/pages/view_state.hpp"

class QLabel;

namespace mantissa::ui {

class ResultCard;

class ResultCards final : public QWidget {
 public:
  explicit ResultCards(ViewState& state);

  void refresh();

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  /// The baseline, the selected run and the failures come before the others.
  std::vector<int> most_notable(std::vector<int> visible, std::size_t count) const;

  ViewState& state_;
  std::vector<ResultCard*> cards_;
  QWidget* rest_;
  QLabel* rest_text_;
};

}  // namespace mantissa::ui
