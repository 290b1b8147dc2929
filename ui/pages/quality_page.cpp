#include "ui/pages/quality_page.hpp"

#include <QActionGroup>
#include <QVBoxLayout>

namespace mantissa::ui {

QualityPage::QualityPage(ViewState& state)
    : ChartPage(state),
      score_(card("quality")->add_choices("gan_score", {"Fréchet score on random filters",
                                                        "Sliced Wasserstein distance on pixels"})) {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(card("quality"));
}

ChartOptions QualityPage::options() const {
  return {.sliced_score = choice_in(*score_) == 1};
}

void QualityPage::update_controls() {
  score_->setVisible(runs().has_samples());
}

}  // namespace mantissa::ui
